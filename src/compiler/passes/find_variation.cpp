// What can make a kernel's result differ between runs or devices, though nothing is wrong.
#include <llvm/IR/InstIterator.h>

#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

// How the symbols of `treadle::group` start. Those functions use subgroups, and give the same answer at every width.
constexpr StringLiteral group_namespace = "_ZN7treadle5group";

bool reaches_subgroups(const Value& value, SmallPtrSetImpl<const Value*>& seen) {
  if (!isa<Constant>(value) || isa<ConstantData>(value) || !seen.insert(&value).second) return false;
  auto through_operands = [&](const User& user) {
    return any_of(user.operand_values(), [&](const Value* part) { return reaches_subgroups(*part, seen); });
  };
  const auto* function = dyn_cast<Function>(&value);
  if (!function) return through_operands(cast<Constant>(value));
  using enum Builtin;
  if (std::optional<Builtin> builtin = builtin_of(value))
    return is_contained({shuffle, ballot, reduce, scan, subgroup_size, subgroup_lane, subgroup_id}, *builtin);
  return !function->getName().starts_with(group_namespace) && any_of(instructions(*function), through_operands);
}

}  // namespace

bool depends_on_width(const Function& entry) {
  SmallPtrSet<const Value*, 32> seen;
  return reaches_subgroups(entry, seen);
}

bool depends_on_order(const Function& kernel) {
  return any_of(instructions(kernel), [](const Instruction& instruction) {
    if (!instruction.isAtomic()) return false;
    if (const auto* store = dyn_cast<StoreInst>(&instruction)) return !isa<Constant>(store->getValueOperand());
    const auto* update = dyn_cast<AtomicRMWInst>(&instruction);
    return !instruction.use_empty() || isa<AtomicCmpXchgInst>(instruction) ||
           (update && (update->isFloatingPointOperation() || update->getOperation() == AtomicRMWInst::Xchg));
  });
}

}  // namespace treadle::compiler
