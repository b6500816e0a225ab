#include <llvm/ADT/SetVector.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/targets/cpu/passes.hpp"
#include "compiler/targets/cpu/schedule.hpp"
#include "compiler/targets/cpu/shapes.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
using namespace PatternMatch;

void mark_leaders(Function& function, const KernelInfo& info, const Gang& gang) {
  // Gangs must follow each other along x, with no lane left over.
  if (gang.count == 1 || gang.sweeps != 1 || gang.count * gang.threads() != info.group_size[0] ||
      info.group_size[1] * info.group_size[2] != 1)
    return;
  Schedule schedule(function);
  const Shapes shapes(function, gang, &schedule, Shapes::Scope::workgroup);
  const auto is_position = [](Value* value) {
    if (auto* wider = dyn_cast<ZExtInst>(value)) value = wider->getOperand(0);
    return builtin_of(*value) == Builtin::local_id;
  };
  for (const Schedule::Step& step : drop_end(schedule.steps())) {
    if (!step.divergent || !step.waiting.empty()) continue;
    auto* branch = cast<BranchInst>(step.block->getTerminator());
    auto* compare = dyn_cast<ICmpInst>(branch->getCondition());
    if (!compare) continue;
    CmpInst::Predicate leads = compare->getPredicate();
    Value *position = compare->getOperand(0), *limit = compare->getOperand(1);
    if (is_position(limit)) std::swap(position, limit), leads = CmpInst::getSwappedPredicate(leads);
    if (!is_position(position) || !shapes(limit).uniform()) continue;
    const bool inverted = leads == CmpInst::ICMP_NE || ICmpInst::isGT(leads) || ICmpInst::isGE(leads);
    if (inverted) leads = CmpInst::getInversePredicate(leads);
    if (leads == CmpInst::ICMP_EQ) leads = CmpInst::ICMP_ULE;

    IRBuilder<> builder(branch);
    Value* next_gang = builder.CreateAdd(gang_index(builder, gang), builder.getInt32(1));
    Value* its_first = builder.CreateMul(next_gang, builder.getInt32(gang.threads()));
    call_op(builder, Op::leaders,
            {builder.CreateICmp(leads, builder.CreateZExt(its_first, limit->getType()), limit),
             builder.getInt1(!inverted)});
  }
}

bool needs_leaders_alone(BasicBlock& start, function_ref<bool(const BasicBlock*)> ends) {
  SmallSetVector<BasicBlock*, 8> way;
  way.insert(&start);
  for (size_t i = 0; i < way.size(); ++i) {
    SmallVector<BasicBlock*, 2> targets(successors(way[i]));
    for (Instruction& instruction : *way[i]) {
      // Variables are values that pass between blocks.
      const bool is_variable = isa_and_nonnull<AllocaInst>(getLoadStorePointerOperand(&instruction));
      if (op_of(instruction) == Op::leaders)
        targets = {targets[match(instruction.getOperand(1), m_One()) ? 1 : 0]};
      else if (instruction.mayHaveSideEffects() && !is_variable)
        return false;
    }
    for (BasicBlock* target : targets)
      if (!ends(target)) way.insert(target);
  }
  return true;
}

}  // namespace treadle::compiler::cpu
