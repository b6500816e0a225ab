#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/passes/hide.hpp"
#include "compiler/passes/spell_dot4.hpp"
#include "compiler/targets/shader/legalize.hpp"

namespace treadle::compiler::shader {
namespace {

using llvm::CmpInst;
using llvm::Instruction;
using llvm::Value;
namespace Intrinsic = llvm::Intrinsic;

// Each method returns what replaces an instruction, or null to keep it. What it builds is lowered in turn.
class Lowering {
 public:
  Lowering(llvm::Function& function, const Abilities& abilities)
      : abilities_(abilities),
        b_(function.getContext(), llvm::ConstantFolder(),
           llvm::IRBuilderCallbackInserter([this](Instruction* made) { pending_.push_back(made); })) {
    for (Instruction& instruction : llvm::instructions(function)) pending_.push_back(&instruction);
  }

  void run() {
    while (!pending_.empty()) {
      Instruction* instruction = pending_.pop_back_val();
      b_.SetInsertPoint(instruction);
      if (Value* replacement = lower(*instruction)) replace(*instruction, replacement);
    }
  }

 private:
  Value* lower(Instruction& instruction) {
    if (isa<llvm::FreezeInst>(instruction)) return instruction.getOperand(0);
    if (auto* binary = dyn_cast<llvm::BinaryOperator>(&instruction)) return lower_binary(*binary);
    if (auto* conversion = dyn_cast<llvm::CastInst>(&instruction)) return lower_conversion(*conversion);
    if (auto* comparison = dyn_cast<CmpInst>(&instruction)) return lower_comparison(*comparison);
    if (auto* intrinsic = dyn_cast<llvm::IntrinsicInst>(&instruction)) return lower_intrinsic(*intrinsic);
    const auto builtin = builtin_of(instruction);
    if (builtin == Builtin::f32_to_f16 && !abilities_.f16_rounding) return round_to_f16(instruction.getOperand(0));
    if (builtin == Builtin::dot4 && !abilities_.packed_dot) return spell_dot4(b_, cast<llvm::CallInst>(instruction));
    return nullptr;
  }

  Value* lower_binary(llvm::BinaryOperator& binary) {
    Value *x = binary.getOperand(0), *y = binary.getOperand(1);
    const auto opcode = binary.getOpcode();
    if (binary.getType()->isIntegerTy(1) && !binary.isBitwiseLogicOp())
      return b_.CreateTrunc(b_.CreateBinOp(opcode, widen(x), widen(y)), binary.getType());
    // Vulkan leaves the remainder of negative numbers undefined.
    if (opcode == Instruction::SRem) return b_.CreateSub(x, b_.CreateMul(b_.CreateSDiv(x, y), y));
    if ((opcode != Instruction::FAdd && opcode != Instruction::FSub) || !binary.hasAllowContract()) return nullptr;
    const auto with_sign = [&](Value* value) { return opcode == Instruction::FSub ? b_.CreateFNeg(value) : value; };
    if (Instruction* product = fusible(x)) return fma(product->getOperand(0), product->getOperand(1), with_sign(y));
    if (Instruction* product = fusible(y)) return fma(with_sign(product->getOperand(0)), product->getOperand(1), x);
    return nullptr;
  }

  static Instruction* fusible(Value* value) {
    auto* product = dyn_cast<Instruction>(value);
    const bool fuses = product && product->getOpcode() == Instruction::FMul && product->hasAllowContract();
    return fuses && product->hasOneUse() ? product : nullptr;
  }

  Value* lower_conversion(llvm::CastInst& conversion) {
    Value* x = conversion.getOperand(0);
    llvm::Type *from = x->getType(), *to = conversion.getType();
    const auto opcode = conversion.getOpcode();
    if (from->isIntegerTy(1) && to->isIntegerTy())
      return b_.CreateSelect(x, llvm::ConstantInt::getSigned(to, opcode == Instruction::SExt ? -1 : 1), number(to, 0));
    if (opcode == Instruction::Trunc && to->isIntegerTy(1)) return b_.CreateIsNotNull(b_.CreateAnd(x, 1));
    // Drivers take the round trip for no change, though the first conversion rounds.
    if (isa<llvm::FPToSIInst, llvm::FPToUIInst>(conversion) && isa<llvm::SIToFPInst, llvm::UIToFPInst>(x))
      return b_.CreateCast(opcode, hide_origin(b_, x, load_zero(b_)), to);
    if (to->isFloatingPointTy() && is_narrow(from))
      return b_.CreateCast(opcode, widen(x, opcode == Instruction::SIToFP), to);
    if (from->isFloatingPointTy() && is_narrow(to))
      return b_.CreateTrunc(b_.CreateCast(opcode, x, b_.getInt32Ty()), to);
    return nullptr;
  }

  // Leaves the comparisons that C has, and `uno` of a value with itself.
  Value* lower_comparison(CmpInst& comparison) {
    Value *x = comparison.getOperand(0), *y = comparison.getOperand(1);
    const CmpInst::Predicate predicate = comparison.getPredicate();
    if (x->getType()->isIntegerTy(1) && !comparison.isEquality())
      return b_.CreateICmp(predicate, widen(x, comparison.isSigned()), widen(y, comparison.isSigned()));
    switch (predicate) {
      case CmpInst::FCMP_FALSE: return b_.getFalse();
      case CmpInst::FCMP_ONE: return either(b_.CreateFCmpOLT(x, y), [&] { return b_.CreateFCmpOGT(x, y); });
      case CmpInst::FCMP_UNO:
        return x == y ? nullptr : either(b_.CreateFCmpUNO(x, x), [&] { return b_.CreateFCmpUNO(y, y); });
      case CmpInst::FCMP_TRUE:
      case CmpInst::FCMP_ORD:
      case CmpInst::FCMP_UEQ:
      case CmpInst::FCMP_UGT:
      case CmpInst::FCMP_UGE:
      case CmpInst::FCMP_ULT:
      case CmpInst::FCMP_ULE: return b_.CreateNot(b_.CreateFCmp(comparison.getInversePredicate(), x, y));
      default: return nullptr;
    }
  }

  // The second operand is built late so that the order of the code does not depend on the host's compiler.
  Value* either(Value* first, llvm::function_ref<Value*()> second) { return b_.CreateOr(first, second()); }

  Value* lower_intrinsic(llvm::IntrinsicInst& call) {
    Value* x = call.getArgOperand(0);
    switch (call.getIntrinsicID()) {
      case Intrinsic::fmuladd: return fma(x, call.getArgOperand(1), call.getArgOperand(2));
      case Intrinsic::abs: return b_.CreateBinaryIntrinsic(Intrinsic::smax, x, b_.CreateNeg(x));
      case Intrinsic::copysign: return copy_sign(x, call.getArgOperand(1));
      case Intrinsic::bswap: return swap_bytes(x);
      case Intrinsic::fshl:
      case Intrinsic::fshr: return funnel_shift(call);
      case Intrinsic::ctpop:
      case Intrinsic::ctlz:
      case Intrinsic::cttz:
      case Intrinsic::bitreverse:
        if (x->getType()->isIntegerTy(32)) return nullptr;
        return is_narrow(x->getType()) ? narrow_bit_operation(call) : wide_bit_operation(call);
      default: return nullptr;
    }
  }

  Value* copy_sign(Value* magnitude, Value* sign) {
    llvm::Type* word = b_.getIntNTy(sign->getType()->getPrimitiveSizeInBits());
    const auto mask = llvm::APInt::getSignMask(word->getIntegerBitWidth());
    Value* bits = either(b_.CreateAnd(b_.CreateBitCast(magnitude, word), ~mask),
                         [&] { return b_.CreateAnd(b_.CreateBitCast(sign, word), mask); });
    return b_.CreateBitCast(bits, sign->getType());
  }

  Value* swap_bytes(Value* x) {
    Value* result = b_.CreateAnd(x, 0xff);
    for (unsigned shift = 8; shift < x->getType()->getIntegerBitWidth(); shift += 8)
      result = either(b_.CreateShl(result, 8), [&] { return b_.CreateAnd(b_.CreateLShr(x, shift), 0xff); });
    return result;
  }

  // One of the two shifts goes in two steps, because a shift by the whole width is undefined.
  Value* funnel_shift(llvm::IntrinsicInst& call) {
    Value *high = call.getArgOperand(0), *low = call.getArgOperand(1);
    const unsigned last = call.getType()->getIntegerBitWidth() - 1;
    Value* amount = b_.CreateAnd(call.getArgOperand(2), last);
    Value* rest = b_.CreateXor(amount, last);
    if (call.getIntrinsicID() == Intrinsic::fshl)
      return either(b_.CreateShl(high, amount), [&] { return b_.CreateLShr(b_.CreateLShr(low, 1), rest); });
    return either(b_.CreateLShr(low, amount), [&] { return b_.CreateShl(b_.CreateShl(high, 1), rest); });
  }

  Value* on_word(Intrinsic::ID id, Value* word) {
    if (id == Intrinsic::ctlz || id == Intrinsic::cttz) return b_.CreateBinaryIntrinsic(id, word, b_.getFalse());
    return b_.CreateUnaryIntrinsic(id, word);
  }

  Value* narrow_bit_operation(llvm::IntrinsicInst& call) {
    const Intrinsic::ID id = call.getIntrinsicID();
    const unsigned bits = call.getType()->getIntegerBitWidth();
    Value* word = widen(call.getArgOperand(0));
    Value* result = on_word(id, id == Intrinsic::cttz ? b_.CreateOr(word, 1U << bits) : word);
    if (id == Intrinsic::ctlz) result = b_.CreateSub(result, b_.getInt32(32 - bits));
    if (id == Intrinsic::bitreverse) result = b_.CreateLShr(result, 32 - bits);
    return b_.CreateTrunc(result, call.getType());
  }

  Value* wide_bit_operation(llvm::IntrinsicInst& call) {
    const Intrinsic::ID id = call.getIntrinsicID();
    const auto on_half = [&](Value* half) {
      return b_.CreateZExt(on_word(id, b_.CreateTrunc(half, b_.getInt32Ty())), call.getType());
    };
    Value* low = on_half(call.getArgOperand(0));
    Value* high = on_half(b_.CreateLShr(call.getArgOperand(0), 32));
    if (id == Intrinsic::bitreverse) return b_.CreateOr(b_.CreateShl(low, 32), high);
    Value* sum = b_.CreateAdd(low, high);
    if (id == Intrinsic::ctpop) return sum;
    Value* nearer = id == Intrinsic::ctlz ? high : low;
    return b_.CreateSelect(b_.CreateICmpEQ(nearer, b_.getInt64(32)), sum, nearer);
  }

  // A device's own conversion may truncate. Adding 2^13 times the value's power of two (at least f16's smallest normal
  // one) makes the float adder round at f16's last place, and leaves the rounded significand in the sum's low bits.
  Value* round_to_f16(Value* value) {
    constexpr uint32_t smallest_normal = 113U << 23, overflow = 143U << 23, infinity = 255U << 23;
    llvm::Type *word = b_.getInt32Ty(), *real = b_.getFloatTy();
    Value* bits = b_.CreateBitCast(value, word);
    Value* magnitude = b_.CreateAnd(bits, 0x7fffffff);
    Value* clamped = b_.CreateBinaryIntrinsic(Intrinsic::umin, magnitude, b_.getInt32(overflow));
    Value* power =
        b_.CreateBinaryIntrinsic(Intrinsic::umax, b_.CreateAnd(clamped, infinity), b_.getInt32(smallest_normal));
    Value* addend = b_.CreateAdd(power, b_.getInt32(13U << 23));
    Value* large = b_.CreateBitCast(addend, real);
    Value* sum = b_.CreateBitCast(b_.CreateFAdd(b_.CreateBitCast(clamped, real), large), word);
    Value* exponent = b_.CreateLShr(b_.CreateSub(power, b_.getInt32(smallest_normal)), 13);
    Value* finite = b_.CreateAdd(exponent, b_.CreateSub(sum, addend));
    Value* half = b_.CreateSelect(b_.CreateICmpUGT(magnitude, b_.getInt32(infinity)), b_.getInt32(0x7e00), finite);
    return b_.CreateTrunc(b_.CreateOr(half, b_.CreateAnd(b_.CreateLShr(bits, 16), 0x8000)), b_.getInt16Ty());
  }

  static bool is_narrow(llvm::Type* type) { return type->isIntegerTy() && type->getIntegerBitWidth() < 32; }
  static Value* number(llvm::Type* type, uint64_t value) { return llvm::ConstantInt::get(type, value); }
  Value* widen(Value* x, bool is_signed = false) { return b_.CreateIntCast(x, b_.getInt32Ty(), is_signed); }
  Value* fma(Value* x, Value* y, Value* z) { return b_.CreateIntrinsic(Intrinsic::fma, {x->getType()}, {x, y, z}); }

  const Abilities& abilities_;
  llvm::SmallVector<Instruction*> pending_;
  llvm::IRBuilder<llvm::ConstantFolder, llvm::IRBuilderCallbackInserter> b_;
};

}  // namespace

void lower_arithmetic(llvm::Function& function, const Abilities& abilities) { Lowering(function, abilities).run(); }

}  // namespace treadle::compiler::shader
