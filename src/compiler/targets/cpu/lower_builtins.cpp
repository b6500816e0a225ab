#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/targets/cpu/arithmetic.hpp"
#include "compiler/targets/cpu/dots.hpp"
#include "compiler/targets/cpu/passes.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
namespace {

// Keeps a division from trapping, as it would by zero, or of the least number by -1.
void make_safe(IRBuilderBase& builder, BinaryOperator& division) {
  const auto opcode = division.getOpcode();
  const bool is_signed = opcode == Instruction::SDiv || opcode == Instruction::SRem;
  Value* divisor = division.getOperand(1);
  if (const auto* constant = dyn_cast<ConstantInt>(divisor); constant && !constant->isZero() && !constant->isMinusOne())
    return;
  divisor = builder.CreateFreeze(divisor);
  Value* one = ConstantInt::get(divisor->getType(), 1);
  Value* traps =
      is_signed ? builder.CreateICmpULE(builder.CreateAdd(divisor, one), one) : builder.CreateIsNull(divisor);
  Value* result = builder.CreateBinOp(opcode, division.getOperand(0), builder.CreateSelect(traps, one, divisor));
  if (opcode == Instruction::SDiv) result = builder.CreateSelect(traps, builder.CreateNeg(result), result);
  replace(division, result);
}

// Leaves the old value as the only result, so that no aggregate need be widened.
void take_apart(IRBuilderBase& builder, AtomicCmpXchgInst& exchange) {
  exchange.setWeak(false);
  const SmallVector<User*> users(exchange.users());
  builder.SetInsertPoint(exchange.getNextNode());
  Value* old = builder.CreateExtractValue(&exchange, 0);
  Value* succeeded = builder.CreateICmpEQ(old, exchange.getCompareOperand());
  for (User* user : users)
    replace(*cast<Instruction>(user), cast<ExtractValueInst>(user)->getIndices()[0] == 0 ? old : succeeded);
}

Value* dot4(IRBuilderBase& builder, CallInst& call) {
  const auto holds = [&](unsigned side) {
    return constant_argument(call, 3 + side) != 0 ? Packing::signed_bytes : Packing::unsigned_bytes;
  };
  return call_dot(builder, call.getArgOperand(0), holds(0), call.getArgOperand(1), holds(1), call.getArgOperand(2));
}

void lower_native_statement(IRBuilderBase& builder, CallInst& call, const Machine& machine) {
  const std::string text = native_statement(call).text;
  const auto takes = [&](size_t count, Type* type) {
    return call.arg_size() == count && all_of(call.args(), [&](Value* value) { return value->getType() == type; });
  };
  Type* word = builder.getInt32Ty();
  if (text == "prefetch $0" && takes(1, builder.getPtrTy()) && call.getType()->isVoidTy()) {
    call_op(builder, Op::prefetch, {call.getArgOperand(0)});
  } else if (text == "dot2 $0, $1, $2" && takes(3, word) &&
             call.getType() == StructType::get(call.getContext(), ArrayRef(word))) {
    Value* sum = call_dot(builder, call.getArgOperand(1), Packing::signed_halves, call.getArgOperand(2),
                          Packing::signed_halves, call.getArgOperand(0));
    for (User* user : make_early_inc_range(call.users())) replace(*cast<Instruction>(user), sum);
  } else if (StringRef rest = text; rest.consume_front("x86 ") && machine.features.has(Feature::x86_64) &&
                                    call.getType()->isVoidTy() && call.arg_size() == 2 &&
                                    call.getArgOperand(0)->getType()->isPointerTy() &&
                                    call.getArgOperand(1)->getType()->isIntegerTy(64)) {
    CallInst* statement = call_op(builder, Op::assembly, {call.getArgOperand(0), call.getArgOperand(1)});
    statement->addFnAttr(Attribute::get(call.getContext(), native_text, rest));
    statement->setCannotMerge();
  } else {
    fail(call,
         "the CPU's native statements are \"prefetch $0\", \"dot2 $0, $1, $2\", and \"x86 TEXT\" with a pointer and a "
         "64-bit integer: put others behind target::has");
  }
  call.eraseFromParent();
}

void lower(IRBuilderBase& builder, CallInst& call, Builtin builtin, const Machine& machine) {
  Value* last = call.arg_empty() ? nullptr : call.getArgOperand(call.arg_size() - 1);
  switch (builtin) {
    case Builtin::f16_to_f32:
      return replace(call, machine.fma_and_f16
                               ? builder.CreateFPExt(builder.CreateBitCast(last, builder.getHalfTy()), call.getType())
                               : soft_f16_to_f32(builder, last));
    case Builtin::f32_to_f16:
      return replace(call, machine.fma_and_f16
                               ? builder.CreateBitCast(builder.CreateFPTrunc(last, builder.getHalfTy()), call.getType())
                               : soft_f32_to_f16(builder, last));
    case Builtin::approximate:
      return replace(call, approximate(builder, static_cast<builtin::Approximation>(constant_argument(call, 0)), last));
    case Builtin::dot4: return replace(call, dot4(builder, call));
    // A subgroup runs in step, and a workgroup on one thread of the processor.
    case Builtin::subgroup_barrier:
    case Builtin::group_fence: call.eraseFromParent(); return;
    case Builtin::native: return lower_native_statement(builder, call, machine);
    default: return;
  }
}

}  // namespace

void lower_builtins(Function& function, const Machine& machine) {
  SmallVector<Instruction*> work;
  for (Instruction& instruction : instructions(function))
    if (instruction.isIntDivRem() || isa<CallInst, AtomicCmpXchgInst>(instruction)) work.push_back(&instruction);
  for (Instruction* instruction : work) {
    IRBuilder<> builder(instruction);
    auto* intrinsic = dyn_cast<IntrinsicInst>(instruction);
    if (auto* division = dyn_cast<BinaryOperator>(instruction))
      make_safe(builder, *division);
    else if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(instruction))
      take_apart(builder, *exchange);
    else if (const auto builtin = builtin_of(*instruction))
      lower(builder, cast<CallInst>(*instruction), *builtin, machine);
    else if (intrinsic && intrinsic->getIntrinsicID() == Intrinsic::fma && !machine.fma_and_f16)
      replace(*intrinsic,
              soft_fma(builder, intrinsic->getArgOperand(0), intrinsic->getArgOperand(1), intrinsic->getArgOperand(2)));
  }
}

}  // namespace treadle::compiler::cpu
