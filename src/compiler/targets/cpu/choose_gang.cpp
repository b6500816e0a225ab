#include <llvm/IR/InstIterator.h>

#include <bit>
#include <numeric>

#include "compiler/targets/cpu/passes.hpp"
#include "compiler/targets/cpu/schedule.hpp"
#include "compiler/targets/cpu/shapes.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
namespace {

// The narrowest vector there is. Shorter rows are packed into vectors end to end.
constexpr unsigned min_lanes = 4;

// Four-cycle arithmetic on two pipes needs eight independent operations; a thread's own code supplies about two.
constexpr unsigned max_parts = 4;

// Each part repeats the code, and the decoded-instruction cache of current cores holds a few thousand operations.
constexpr unsigned max_instructions = 1200;

// How many parts pay for themselves. Code without loops needs none: the processor overlaps one gang with the next.
unsigned useful_parts(Function& function, const Gang& gang, const Machine& machine) {
  Schedule schedule(function);
  const Shapes shapes(function, gang, &schedule);
  // The baseline is there to be right; more parts would only lengthen every build.
  if (schedule.loops().empty() || machine.name == x86_64.name) return 1;
  unsigned parts = std::min(max_parts, max_instructions / function.getInstructionCount());
  for (const Loop* loop : schedule.loops().getLoopsInPreorder()) {
    unsigned carried = 0;
    for (const PHINode& phi : loop->getHeader()->phis())
      if (shapes(&phi).varying) carried += phi.getType()->getScalarSizeInBits() == 64 ? 2 : 1;
    // A quarter of the registers is left for what one iteration computes.
    if (carried != 0) parts = std::min(parts, machine.registers * 3 / 4 / carried);
    // Gathers are bound by throughput, so more lanes would only wait longer for the slowest.
    for (BasicBlock* block : loop->blocks())
      for (Instruction& instruction : *block)
        if (const auto access = access_of(instruction); access && shapes(access->pointer->get()).varying)
          if (!instruction.isAtomic()) return 1;
  }
  return std::max(std::bit_floor(parts), 1U);
}

bool cooperates(Function& function) {
  return uses_subgroups(function) || any_of(instructions(function), [](Instruction& instruction) {
           const auto access = access_of(instruction);
           return builtin_of(instruction) == Builtin::barrier ||
                  (access && locate(access->pointer->get()).space == Space::shared);
         });
}

}  // namespace

Gang choose_gang(Function& function, const KernelInfo& info, const Machine& machine) {
  const auto [x, y, z] = info.group_size;
  // A part is a subgroup, and those are filled in order and have one size on a machine.
  const bool subgroups = uses_subgroups(function);
  Gang gang{.flat = subgroups ? x % machine.lanes != 0 : x < min_lanes};
  const unsigned row = gang.flat ? x * y * z : x, rows = gang.flat ? 1 : y, layers = gang.flat ? 1 : z;
  gang.lanes = subgroups ? machine.lanes : std::min(machine.lanes, std::bit_ceil(row));
  const unsigned stretches = divideCeil(row, gang.lanes);

  // Parts in different rows come first: they share what depends on x alone, such as a matrix product's right operand.
  const unsigned parts = subgroups ? 1 : useful_parts(function, gang, machine);
  gang.parts_y = std::gcd(parts, rows);
  gang.parts_x = std::gcd(parts / gang.parts_y, stretches);
  gang.count = stretches * rows * layers / gang.parts();
  // A kernel with loops more likely reuses what a workgroup reads than streams through it.
  if (!gang.flat && !cooperates(function) && Schedule(function).loops().empty()) {
    gang.sweeps = rows * layers;
    gang.count = stretches;
  }
  return gang;
}

}  // namespace treadle::compiler::cpu
