#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/KnownBits.h>

#include "compiler/passes/hide.hpp"
#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

// An optimiser can make a negation of each of these, given the right operand.
bool may_negate(const Instruction& instruction) {
  const auto* call = dyn_cast<IntrinsicInst>(&instruction);
  return call ? call->getIntrinsicID() == Intrinsic::abs
              : is_contained({+Instruction::Sub, +Instruction::Mul, +Instruction::SDiv}, instruction.getOpcode());
}

// It can also do at the narrow width the arithmetic that a truncation follows.
bool truncates_negation(Instruction& instruction) {
  if (!isa<TruncInst>(instruction)) return false;
  SetVector<Instruction*> sources;
  sources.insert(&instruction);
  for (size_t i = 0; i < sources.size(); ++i) {
    if (may_negate(*sources[i])) return true;
    if (isa<BinaryOperator, TruncInst, ZExtInst, SExtInst, SelectInst, PHINode, FreezeInst>(sources[i]))
      for (Value* operand : sources[i]->operands())
        if (auto* source = dyn_cast<Instruction>(operand)) sources.insert(source);
  }
  return false;
}

bool may_be_lowest(const Instruction& number) {
  const DataLayout& layout = number.getDataLayout();
  return ComputeNumSignBits(&number, layout) == 1 &&
         computeKnownBits(&number, layout).getSignedMinValue().isMinSignedValue();
}

bool takes_only_bits(const User* user) { return isa<StoreInst, ZExtInst, BitCastInst>(user) || builtin_of(*user); }

bool is_at_risk(Instruction& number) {
  if (!number.getType()->isIntOrIntVectorTy(8) && !number.getType()->isIntOrIntVectorTy(16)) return false;
  if (auto* bound = dyn_cast<MinMaxIntrinsic>(&number)) return bound->isSigned() && isa<Constant>(bound->getRHS());
  return !all_of(number.users(), takes_only_bits) && (may_negate(number) || truncates_negation(number)) &&
         may_be_lowest(number);
}

}  // namespace

void hide_narrow_signs(Function& function) {
  std::vector<Instruction*> found;
  for (Instruction& number : instructions(function))
    if (is_at_risk(number)) found.push_back(&number);
  for (Instruction* number : found) {
    const auto uses = to_vector(make_pointer_range(number->uses()));
    IRBuilder<> builder(number->getNextNode());
    Value* hidden = hide_origin(builder, number, load_zero(builder));
    for (Use* use : uses) use->set(hidden);
  }
}

}  // namespace treadle::compiler
