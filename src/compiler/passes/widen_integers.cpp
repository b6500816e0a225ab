#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicInst.h>

#include <bit>

#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

class Widener {
 public:
  Widener(Function& function, unsigned least_bits) : builder_(function.getContext()), least_bits_(least_bits) {
    std::vector<Instruction*> odd;
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function))
      for (Instruction& instruction : *block)
        if (is_odd(&instruction) || any_of(instruction.operand_values(), [&](Value* x) { return is_odd(x); }))
          odd.push_back(&instruction);
    for (Instruction* instruction : odd) {
      builder_.SetInsertPoint(instruction);
      Value* result = rebuild(*instruction);
      if (is_odd(instruction))
        wide_[instruction] = isa<PHINode>(instruction) ? result : builder_.CreateAnd(result, mask(*instruction));
      else
        instruction->replaceAllUsesWith(result);
    }
    for (Instruction* instruction : odd)
      if (auto* phi = dyn_cast<PHINode>(instruction))
        for (auto [value, block] : zip(phi->incoming_values(), phi->blocks()))
          cast<PHINode>(wide_[phi])->addIncoming(zero_extended(value), block);
    for (Instruction* instruction : odd) instruction->dropAllReferences();
    for (Instruction* instruction : odd) instruction->eraseFromParent();
  }

 private:
  bool is_odd(const Value* value) const {
    unsigned bits = value->getType()->isIntegerTy() ? bits_of(*value) : 1;
    return bits != 1 && (bits < least_bits_ || !std::has_single_bit(bits));
  }
  Type* wide_type(const Value& value) {
    return is_odd(&value) ? builder_.getIntNTy(std::max(least_bits_, std::bit_ceil(bits_of(value)))) : value.getType();
  }
  static unsigned bits_of(const Value& value) { return value.getType()->getIntegerBitWidth(); }
  unsigned spare_bits(const Value& value) { return wide_type(value)->getIntegerBitWidth() - bits_of(value); }
  uint64_t mask(const Value& value) { return maskTrailingOnes<uint64_t>(bits_of(value)); }

  Value* zero_extended(Value* value) {
    if (!is_odd(value)) return value;
    if (isa<Instruction>(value)) return wide_.lookup(value);
    auto* constant = dyn_cast<ConstantInt>(value);
    return ConstantInt::get(wide_type(*value), constant ? constant->getZExtValue() : 0);
  }

  Value* sign_extended(Value* value) {
    if (!is_odd(value)) return value;
    return builder_.CreateAShr(builder_.CreateShl(zero_extended(value), spare_bits(*value)), spare_bits(*value));
  }

  // The same operation at the wider type. The result's upper bits may hold anything.
  Value* rebuild(Instruction& instruction) {
    Type* type = wide_type(instruction);
    unsigned opcode = instruction.getOpcode();
    auto* compare = dyn_cast<ICmpInst>(&instruction);
    bool is_signed = is_contained({+Instruction::SDiv, +Instruction::SRem, +Instruction::AShr, +Instruction::SExt,
                                   +Instruction::SIToFP},
                                  opcode) ||
                     (compare && compare->isSigned());
    auto operand = [&](unsigned i) {
      return is_signed ? sign_extended(instruction.getOperand(i)) : zero_extended(instruction.getOperand(i));
    };
    if (isa<PHINode>(instruction)) return builder_.CreatePHI(type, instruction.getNumOperands());
    if (compare) return builder_.CreateICmp(compare->getPredicate(), operand(0), operand(1));
    if (auto* binary = dyn_cast<BinaryOperator>(&instruction))
      return builder_.CreateBinOp(binary->getOpcode(), operand(0), operand(1));
    if (isa<SelectInst>(instruction)) return builder_.CreateSelect(operand(0), operand(1), operand(2));
    if (isa<FreezeInst>(instruction)) return builder_.CreateFreeze(operand(0));
    if (isa<TruncInst, ZExtInst, SExtInst>(instruction)) return builder_.CreateIntCast(operand(0), type, is_signed);
    if (auto* cast = dyn_cast<CastInst>(&instruction)) return builder_.CreateCast(cast->getOpcode(), operand(0), type);
    if (auto* call = dyn_cast<IntrinsicInst>(&instruction)) return rebuild_intrinsic(*call, type);
    fail(instruction, "a kernel cannot use an integer of this width here");
  }

  Value* rebuild_intrinsic(IntrinsicInst& call, Type* type) {
    Intrinsic::ID id = call.getIntrinsicID();
    Value *a = call.getArgOperand(0), *b = call.arg_size() > 1 ? call.getArgOperand(1) : nullptr;
    auto number = [&](uint64_t value) { return ConstantInt::get(type, value); };
    switch (id) {
      case Intrinsic::abs:
      case Intrinsic::smin:
      case Intrinsic::smax: return builder_.CreateBinaryIntrinsic(id, sign_extended(a), sign_extended(b));
      case Intrinsic::umin:
      case Intrinsic::umax: return builder_.CreateBinaryIntrinsic(id, zero_extended(a), zero_extended(b));
      case Intrinsic::ctpop: return builder_.CreateUnaryIntrinsic(id, zero_extended(a));
      case Intrinsic::ctlz:
        return builder_.CreateSub(builder_.CreateBinaryIntrinsic(id, zero_extended(a), b), number(spare_bits(call)));
      case Intrinsic::cttz:
        return builder_.CreateBinaryIntrinsic(id, builder_.CreateOr(zero_extended(a), mask(call) + 1), b);
      case Intrinsic::bswap:
      case Intrinsic::bitreverse:
        return builder_.CreateLShr(builder_.CreateUnaryIntrinsic(id, zero_extended(a)), spare_bits(call));
      default: {
        // The funnel shifts are all that is left of the hub's integer intrinsics.
        Value* amount = builder_.CreateURem(zero_extended(call.getArgOperand(2)), number(bits_of(call)));
        Value* rest = builder_.CreateSub(number(bits_of(call)), amount);
        if (id == Intrinsic::fshr) std::swap(amount, rest);
        return builder_.CreateOr(builder_.CreateShl(zero_extended(a), amount),
                                 builder_.CreateLShr(zero_extended(b), rest));
      }
    }
  }

  IRBuilder<> builder_;
  unsigned least_bits_;
  DenseMap<Value*, Value*> wide_;
};

}  // namespace

void widen_integers(Function& function, unsigned least_bits) { Widener widener(function, least_bits); }

}  // namespace treadle::compiler
