// `(sum + x) - sum` is the rounding error's complement in C++, and `x` to a shader compiler. Flipping bits by a zero
// from the argument block costs one instruction, and leaves it nothing to rearrange.
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/hide.hpp"
#include "compiler/targets/webgpu/passes.hpp"

namespace treadle::compiler::webgpu {
namespace {

using namespace llvm::PatternMatch;
using llvm::Instruction;
using llvm::Value;

bool is_sum(Value* value) {
  return match(value, m_CombineOr(m_FAdd(m_Value(), m_Value()), m_FSub(m_Value(), m_Value())));
}
bool is_product(Value* value) { return match(value, m_FMul(m_Value(), m_Value())); }
bool is_multiply_add(Value* value) {
  return match(value, m_CombineOr(m_Intrinsic<llvm::Intrinsic::fmuladd>(), m_Intrinsic<llvm::Intrinsic::fma>()));
}
bool may_fuse(Value* value) { return cast<Instruction>(value)->hasAllowContract(); }

bool must_hide(const llvm::Use& use) {
  auto* user = cast<Instruction>(use.getUser());
  // Or `x > limit ? limit : x` would become a minimum, which drops NaN.
  if (const auto* test = dyn_cast<llvm::FCmpInst>(user))
    return test->isRelational() && test->getPredicate() != llvm::CmpInst::FCMP_UNO && !isa<llvm::Constant>(use) &&
           llvm::any_of(use->users(), llvm::IsaPred<llvm::SelectInst, llvm::PHINode>);
  const bool adds = is_sum(user) || (is_multiply_add(user) && use.getOperandNo() == 2);
  if (!adds && !is_product(user)) return false;
  Value* source = use.get();
  // A compiler that takes every number to be finite folds `x * 0` and `x - x`.
  if (match(source, m_AnyZeroFP()) || (use.getOperandNo() == 1 && match(user, m_FSub(m_Specific(source), m_Value()))))
    return true;
  match(source, m_FNeg(m_Value(source)));
  // A driver divides by multiplying.
  if (is_product(source) || match(source, m_FDiv(m_Value(), m_Value()))) return !may_fuse(source) || !may_fuse(user);
  if (!adds || (!is_sum(source) && !is_multiply_add(source))) return false;
  // A chain of products added one by one has nothing to cancel, and is where the time goes.
  return !may_fuse(user) || llvm::none_of(user->operand_values(), is_product);
}

}  // namespace

void keep_roundings(llvm::Function& function) {
  std::vector<llvm::Use*> hidden;
  for (Instruction& instruction : llvm::instructions(function))
    for (llvm::Use& use : instruction.operands())
      if (use->getType()->isFloatTy() && must_hide(use)) hidden.push_back(&use);
  llvm::IRBuilder<> builder(&*function.getEntryBlock().getFirstInsertionPt());
  Value* zero = load_zero(builder);
  for (llvm::Use* use : hidden) {
    builder.SetInsertPoint(cast<Instruction>(use->getUser()));
    use->set(hide_origin(builder, use->get(), zero));
  }
}

}  // namespace treadle::compiler::webgpu
