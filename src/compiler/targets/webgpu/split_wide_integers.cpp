// Most wide values are indices, whose upper halves turn out to be zero or unused and so cost nothing.
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/InstSimplifyFolder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/passes/loop_analyses.hpp"
#include "compiler/targets/webgpu/passes.hpp"

namespace treadle::compiler::webgpu {
namespace {

using llvm::CmpInst;
using llvm::Instruction;
using llvm::Value;

bool is_wide(const Value* value) { return value->getType()->isIntegerTy(64); }

// The counters of loops, and what is computed from them, that provably stay under 2^32.
llvm::DenseSet<Value*> find_small(llvm::Function& function) {
  LoopAnalyses analyses(function);
  llvm::ScalarEvolution evolution = analyses.evolution();
  llvm::DenseSet<Value*> small;
  for (Instruction& value : llvm::instructions(function))
    if (is_wide(&value) && analyses.loops.getLoopFor(value.getParent()) &&
        evolution.getUnsignedRangeMax(evolution.getSCEV(&value)).isIntN(32))
      small.insert(&value);
  return small;
}

struct Halves {
  Value *low, *high;
};

// Initialiser lists are evaluated in order, and so the code comes out the same whatever compiled this.
class Splitter {
 public:
  explicit Splitter(llvm::Function& function)
      : b_(function.getContext(), llvm::InstSimplifyFolder(function.getDataLayout())), word_(b_.getInt32Ty()) {
    const llvm::DenseSet<Value*> small = find_small(function);
    std::vector<Instruction*> wide;
    for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal<llvm::Function*>(&function))
      for (Instruction& instruction : *block)
        if (is_wide(&instruction) || llvm::any_of(instruction.operand_values(), is_wide)) wide.push_back(&instruction);
    std::vector<std::pair<llvm::PHINode*, Halves>> phis;
    for (Instruction* instruction : wide) {
      b_.SetInsertPoint(instruction);
      if (!is_wide(instruction)) {
        instruction->replaceAllUsesWith(narrow_result(*instruction));
        continue;
      }
      const Halves result = wide_result(*instruction);
      if (auto* phi = dyn_cast<llvm::PHINode>(instruction)) phis.emplace_back(phi, result);
      halves_[instruction] = {result.low, small.contains(instruction) ? zero() : result.high};
    }
    std::vector<std::pair<Instruction*, Value*>> merges;
    for (auto [phi, stand_ins] : phis)
      for (Value* Halves::* half : {&Halves::low, &Halves::high}) {
        auto* merged = llvm::PHINode::Create(word_, 2, "", phi->getIterator());
        for (auto [value, from] : llvm::zip(phi->incoming_values(), phi->blocks()))
          merged->addIncoming(halves(value).*half, from);
        merges.emplace_back(cast<Instruction>(stand_ins.*half), merged);
      }
    for (auto [stand_in, merged] : merges) replace(*stand_in, merged);
    for (Instruction* instruction : wide) instruction->dropAllReferences();
    for (Instruction* instruction : wide) instruction->eraseFromParent();
  }

 private:
  Value* zero() { return b_.getInt32(0); }

  // Stands in for a phi until its operands exist. The folder would take an empty one for any value that suited it.
  Value* unknown() { return b_.CreateFreeze(llvm::PoisonValue::get(word_)); }

  Halves halves(Value* value) {
    if (isa<Instruction>(value)) return halves_.lookup(value);
    const uint64_t number = isa<llvm::UndefValue>(value) ? 0 : cast<llvm::ConstantInt>(value)->getZExtValue();
    return {b_.getInt32(llvm::Lo_32(number)), b_.getInt32(llvm::Hi_32(number))};
  }

  Halves components(Value* vector, unsigned first) {
    return {b_.CreateExtractElement(vector, b_.getInt32(first)),
            b_.CreateExtractElement(vector, b_.getInt32(first + 1))};
  }

  Halves choose(Value* condition, Halves x, Halves y) {
    return {b_.CreateSelect(condition, x.low, y.low), b_.CreateSelect(condition, x.high, y.high)};
  }

  Halves add(Halves x, Halves y) {
    Value* low = b_.CreateAdd(x.low, y.low);
    Value* carry = b_.CreateZExt(b_.CreateICmpULT(low, x.low), word_);
    return {low, b_.CreateAdd(b_.CreateAdd(x.high, y.high), carry)};
  }

  Halves subtract(Halves x, Halves y) {
    Value* borrow = b_.CreateZExt(b_.CreateICmpULT(x.low, y.low), word_);
    return {b_.CreateSub(x.low, y.low), b_.CreateSub(b_.CreateSub(x.high, y.high), borrow)};
  }

  Halves negate_if(Value* condition, Halves x) { return choose(condition, subtract({zero(), zero()}, x), x); }
  Halves magnitude(Halves x) { return negate_if(b_.CreateIsNeg(x.high), x); }

  Halves multiply(Halves x, Halves y) {
    const auto* factor = dyn_cast<llvm::ConstantInt>(y.low);
    if (factor && y.high == zero() && factor->getValue().isPowerOf2())
      return shift(Instruction::Shl, x, b_.getInt32(factor->getValue().logBase2()));
    Value* high = call_helper(b_, "multiply_high", word_, {x.low, y.low});
    high = b_.CreateAdd(high, b_.CreateMul(x.low, y.high));
    return {b_.CreateMul(x.low, y.low), b_.CreateAdd(high, b_.CreateMul(x.high, y.low))};
  }

  Halves divide(Halves x, Halves y, bool remainder) {
    if (x.high == zero() && y.high == zero())
      return {b_.CreateBinOp(remainder ? Instruction::URem : Instruction::UDiv, x.low, y.low), zero()};
    return components(
        call_helper(b_, "divide_wide", llvm::FixedVectorType::get(word_, 4), {x.low, x.high, y.low, y.high}),
        remainder ? 2 : 0);
  }

  // Bits leave the half `from` for the half `into`. That takes two steps, as a shift by a whole word is undefined.
  Halves shift(Instruction::BinaryOps opcode, Halves x, Value* amount) {
    const bool left = opcode == Instruction::Shl;
    const auto onward = left ? Instruction::Shl : Instruction::LShr, back = left ? Instruction::LShr : Instruction::Shl;
    Value *from = left ? x.low : x.high, *into = left ? x.high : x.low, *bits = b_.CreateAnd(amount, 31);
    Value* first_step = b_.CreateBinOp(back, from, b_.getInt32(1));
    Value* crossing = b_.CreateBinOp(back, first_step, b_.CreateXor(bits, 31));
    const Halves near{b_.CreateBinOp(opcode, from, bits), b_.CreateOr(b_.CreateBinOp(onward, into, bits), crossing)};
    const Halves far{opcode == Instruction::AShr ? b_.CreateAShr(from, 31) : zero(), near.low};
    const Halves result = choose(b_.CreateIsNotNull(b_.CreateAnd(amount, 32)), far, near);
    return left ? result : Halves{result.high, result.low};
  }

  Value* compare(CmpInst::Predicate predicate, Halves x, Halves y) {
    Value* by_low = b_.CreateICmp(llvm::ICmpInst::getUnsignedPredicate(predicate), x.low, y.low);
    Value* by_high = b_.CreateICmp(predicate, x.high, y.high);
    return b_.CreateSelect(b_.CreateICmpEQ(x.high, y.high), by_low, by_high);
  }

  // Both products are exact, and so is the difference.
  Halves from_float(Value* x) {
    const auto scaled = [&](Value* value, double factor) {
      return b_.CreateFMul(value, llvm::ConstantFP::get(x->getType(), factor));
    };
    Value* high = b_.CreateFPToUI(scaled(x, 0x1p-32), word_);
    return {b_.CreateFPToUI(b_.CreateFSub(x, scaled(b_.CreateUIToFP(high, x->getType()), 0x1p32)), word_), high};
  }

  Value* to_float(Halves x) {
    if (x.high == zero()) return b_.CreateUIToFP(x.low, b_.getFloatTy());
    return call_helper(b_, "wide_to_float", b_.getFloatTy(), {x.low, x.high});
  }

  Halves binary_result(Instruction::BinaryOps opcode, Halves x, Halves y) {
    switch (opcode) {
      case Instruction::Add: return add(x, y);
      case Instruction::Sub: return subtract(x, y);
      case Instruction::Mul: return multiply(x, y);
      case Instruction::UDiv:
      case Instruction::URem: return divide(x, y, opcode == Instruction::URem);
      case Instruction::SDiv: {
        const std::array sizes{magnitude(x), magnitude(y)};
        const Halves quotient = divide(sizes[0], sizes[1], false);
        return negate_if(b_.CreateIsNeg(b_.CreateXor(x.high, y.high)), quotient);
      }
      case Instruction::Shl:
      case Instruction::LShr:
      case Instruction::AShr: return shift(opcode, x, y.low);
      default: return {b_.CreateBinOp(opcode, x.low, y.low), b_.CreateBinOp(opcode, x.high, y.high)};
    }
  }

  Halves wide_result(Instruction& instruction) {
    const auto operand = [&](unsigned index) { return halves(instruction.getOperand(index)); };
    if (auto* binary = dyn_cast<llvm::BinaryOperator>(&instruction))
      return binary_result(binary->getOpcode(), operand(0), operand(1));
    if (auto* extreme = dyn_cast<llvm::MinMaxIntrinsic>(&instruction))
      return choose(compare(extreme->getPredicate(), operand(0), operand(1)), operand(0), operand(1));
    Value* x = instruction.getOperand(0);
    switch (instruction.getOpcode()) {
      case Instruction::PHI: return {unknown(), unknown()};
      case Instruction::Select: return choose(x, operand(1), operand(2));
      case Instruction::ZExt: return {b_.CreateZExt(x, word_), zero()};
      case Instruction::SExt: x = b_.CreateSExt(x, word_); return {x, b_.CreateAShr(x, 31)};
      case Instruction::FPToUI: return from_float(x);
      case Instruction::FPToSI: {
        const Halves size = from_float(b_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x));
        return negate_if(b_.CreateIsNeg(b_.CreateBitCast(x, word_)), size);
      }
      default:
        if (builtin_of(instruction) != Builtin::ballot) fail(instruction, "WebGPU cannot make a 64-bit value this way");
        return components(call_builtin(b_, Builtin::ballot, llvm::FixedVectorType::get(word_, 4), x), 0);
    }
  }

  Value* narrow_result(Instruction& instruction) {
    const Halves x = halves(instruction.getOperand(0));
    switch (instruction.getOpcode()) {
      case Instruction::Trunc: return b_.CreateTrunc(x.low, instruction.getType());
      case Instruction::ICmp:
        return compare(cast<CmpInst>(instruction).getPredicate(), x, halves(instruction.getOperand(1)));
      case Instruction::UIToFP: return to_float(x);
      case Instruction::SIToFP: {
        Value* size = to_float(magnitude(x));
        Value* negated = b_.CreateFNeg(size);
        return b_.CreateSelect(b_.CreateIsNeg(x.high), negated, size);
      }
      default: fail(instruction, "WebGPU cannot use a 64-bit value this way");
    }
  }

  llvm::IRBuilder<llvm::InstSimplifyFolder> b_;
  llvm::Type* word_;
  llvm::DenseMap<Value*, Halves> halves_;
};

}  // namespace

void split_wide_integers(llvm::Function& function) { Splitter splitter(function); }

}  // namespace treadle::compiler::webgpu
