// The CPU target: the order of its passes.
#include "compiler/target.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/passes/passes.hpp"
#include "compiler/targets/cpu/dots.hpp"
#include "compiler/targets/cpu/passes.hpp"
#include "compiler/targets/cpu/private_sums.hpp"
#include "compiler/targets/cpu/schedule.hpp"

namespace treadle::compiler {
namespace cpu {
using namespace llvm;
namespace {

uint32_t group_cost(Function& function, const Gang& gang) {
  if (!Schedule(function).loops().empty()) return 0;
  constexpr uint32_t atomic_cost = 40;  // a locked instruction takes about 20 cycles, and each thread runs its own
  uint32_t cost = 0;
  for (const Instruction& instruction : instructions(function))
    cost += instruction.isAtomic() ? atomic_cost * gang.threads() : gang.parts();
  return cost * gang.count * gang.sweeps;
}

}  // namespace

std::string emit_for(const Unit& unit, const Machine& machine) {
  Function& kernel = unit.function;
  bundle::Image& image = unit.image;
  image.uses_subgroups = uses_subgroups(kernel);

  // First, while errors can still name a line.
  lower_builtins(kernel, machine);
  StripDebugInfo(unit.module());
  // Before anything looks at control flow, which checks would make seem divergent.
  fold_checks(kernel);
  const Gang gang = choose_gang(kernel, unit.info, machine);
  image.group_cost = group_cost(kernel, gang);
  prefetch(kernel, gang);
  mark_leaders(kernel, unit.info, gang);

  // From one thread to a loop over workgroups, still written for one lane.
  Scratch scratch;
  number_threads(kernel, unit.info, gang);
  image.shared_bytes = place_memory(kernel, gang, scratch);
  const PrivateSums sums(kernel, unit.info, scratch);
  split_barriers(kernel, gang, scratch);
  image.scratch_bytes = scratch.bytes();
  Function& entry = make_entry(kernel, unit.info, gang, image.scratch_bytes);

  linearize(entry, gang);
  widen(entry, gang, machine);
  lower_scalar_dots(entry, machine);
  sums.finish(entry);
  // Widening leaves unused and repeated forms of its values, and computes them where they are needed.
  run_llvm(entry, "adce,early-cse,instcombine<no-verify-fixpoint>,loop-mssa(licm),early-cse");
  // Last, because instcombine would undo it.
  if (!machine.mask_registers) unpack_masks(entry);

  std::string listing;
  raw_string_ostream(listing) << entry;
  image.code = link_image(generate_object(entry, machine));
  return listing;
}

}  // namespace cpu

Target cpu_target(Feature family) {
  Target target{.backend = Feature::cpu, .emit = [](const Unit& unit, const Profile& profile) {
                  const auto named = [&](const cpu::Machine& machine) { return machine.name == profile.name; };
                  return cpu::emit_for(unit, *llvm::find_if(cpu::machines, named));
                }};
  for (const cpu::Machine& machine : cpu::machines)
    if (machine.features.has(family))
      target.profiles.push_back(
          {std::string(machine.name), machine.features, machine.dots_bytes(), cpu::has_byte_dots});
  return target;
}

}  // namespace treadle::compiler
