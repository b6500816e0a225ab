#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

bool is_half(const Value* value) { return value->getType()->isHalfTy(); }

Value* widen(IRBuilder<>& builder, Value* half) {
  return call_builtin(builder, Builtin::f16_to_f32, builder.getFloatTy(),
                      builder.CreateBitCast(half, builder.getInt16Ty()));
}

Value* narrow(IRBuilder<>& builder, Value* value) {
  if (value->getType()->isDoubleTy()) {
    // Rounding twice is safe if the first time only notes, in a float's last bit, that something was lost.
    constexpr uint64_t lost = (1 << 29) - 1;
    Value* bits = builder.CreateBitCast(value, builder.getInt64Ty());
    bits = builder.CreateOr(bits, builder.CreateAdd(builder.CreateAnd(bits, lost), builder.getInt64(lost)));
    value = builder.CreateFPTrunc(builder.CreateBitCast(builder.CreateAnd(bits, ~lost), value->getType()),
                                  builder.getFloatTy());
  }
  return builder.CreateBitCast(call_builtin(builder, Builtin::f32_to_f16, builder.getInt16Ty(), value),
                               builder.getHalfTy());
}

// A float has more than twice the digits, so rounding its result once more gives the right sum, product or quotient.
Value* compute_as_float(Instruction& instruction) {
  IRBuilder<> builder(&instruction);
  auto* call = dyn_cast<IntrinsicInst>(&instruction);
  SmallVector<Value*> operands;
  for (Value* operand : call ? call->args() : instruction.operands())
    operands.push_back(is_half(operand) ? widen(builder, operand) : operand);
  if (isa<FPExtInst>(instruction)) return builder.CreateFPExt(operands[0], instruction.getType());
  if (isa<FPTruncInst>(instruction)) return narrow(builder, operands[0]);
  if (call) return narrow(builder, builder.CreateIntrinsic(builder.getFloatTy(), call->getIntrinsicID(), operands));
  Instruction* wide = builder.Insert(instruction.clone());
  for (auto [index, operand] : enumerate(operands)) wide->setOperand(index, operand);
  if (!is_half(wide)) return wide;
  wide->mutateType(builder.getFloatTy());
  return narrow(builder, wide);
}

std::vector<Instruction*> users_of_halves(Function& function) {
  std::vector<Instruction*> users;
  for (Instruction& instruction : instructions(function))
    if (is_half(&instruction) || any_of(instruction.operand_values(), is_half)) users.push_back(&instruction);
  return users;
}

}  // namespace

void lower_halves(Function& function) {
  for (Instruction* instruction : users_of_halves(function)) {
    if (isa<LoadInst, StoreInst, PHINode, SelectInst, FreezeInst, BitCastInst>(instruction)) continue;
    replace(*instruction, compute_as_float(*instruction));
  }
  // What is left only moves bits about.
  Type* bits = Type::getInt16Ty(function.getContext());
  std::vector<Instruction*> movers = users_of_halves(function);
  for (Instruction* instruction : movers) {
    if (isa<FPMathOperator>(instruction)) instruction->copyFastMathFlags(FastMathFlags());
    if (is_half(instruction)) instruction->mutateType(bits);
    for (Use& operand : instruction->operands())
      if (isa<Constant>(operand) && is_half(operand)) operand = ConstantExpr::getBitCast(cast<Constant>(operand), bits);
  }
  for (Instruction* instruction : movers)
    if (isa<BitCastInst>(instruction)) replace(*instruction, instruction->getOperand(0));
}

}  // namespace treadle::compiler
