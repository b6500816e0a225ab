#include <llvm/ADT/MapVector.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/passes/passes.hpp"
#include "compiler/targets/cpu/passes.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
namespace {

struct Array {
  // The widest access, in bytes. No access straddles a multiple of it, so it is the unit of interleaving.
  uint64_t grain = 1;
  uint64_t start = 0;
};

uint64_t bytes_of(const Access& access) { return access.type->getScalarSizeInBits() / 8; }

// An access, or an operation that needs its address placed in the same way.
std::optional<Access> use_of_memory(Instruction& instruction) {
  if (op_of(instruction) != Op::prefetch && op_of(instruction) != Op::assembly) return access_of(instruction);
  return Access{&instruction.getOperandUse(0), Type::getInt32Ty(instruction.getContext()), Align(4), false, false};
}

// Where byte `offset` of a thread's array lies among the copies of its gang.
Value* interleave(IRBuilderBase& builder, Value* offset, const Access& access, uint64_t grain, const Gang& gang) {
  if (gang.threads() == 1) return offset;
  Value* own = builder.CreateMul(place_in_gang(builder, gang), builder.getInt64(grain));
  if (access.alignment.value() < grain) {
    own = builder.CreateAdd(own, builder.CreateAnd(offset, grain - 1));
    offset = builder.CreateAnd(offset, -grain);
  }
  return builder.CreateAdd(builder.CreateMul(offset, builder.getInt64(gang.threads())), own);
}

// One thread of the processor runs the whole workgroup, so nothing else can see its memory.
void make_ordinary(Instruction& instruction, Align alignment) {
  const auto relax = [&](auto* access) {
    if (!access) return;
    access->setAtomic(AtomicOrdering::NotAtomic);
    access->setVolatile(false);
    access->setAlignment(alignment);
  };
  relax(dyn_cast<LoadInst>(&instruction));
  relax(dyn_cast<StoreInst>(&instruction));
}

}  // namespace

uint32_t place_memory(Function& function, const Gang& gang, Scratch& scratch) {
  std::vector<std::tuple<Instruction*, Access, Location>> accesses;
  MapVector<Value*, Array> arrays;
  for (Instruction& instruction : instructions(function))
    if (const auto access = use_of_memory(instruction)) {
      const Location location = locate(access->pointer->get());
      accesses.emplace_back(&instruction, *access, location);
      uint64_t& grain = arrays[location.root].grain;
      grain = std::max(grain, bytes_of(*access));
    }

  uint32_t shared_bytes = 0;
  for (auto& [root, array] : arrays)
    if (space_of(*root) == Space::shared) {
      array.start = scratch.take(root_bytes(*root));
      shared_bytes += root_bytes(*root);
    }
  // Without barriers a gang finishes before the next starts, and all can use the same memory.
  const bool each_gang = !calls_of(function, Builtin::barrier).empty();
  const auto gang_bytes = [&](Value* root) { return alignTo(root_bytes(*root), arrays[root].grain) * gang.threads(); };
  for (auto& [root, array] : arrays)
    if (space_of(*root) == Space::local) array.start = scratch.take(gang_bytes(root) * (each_gang ? gang.count : 1));

  for (const auto& [instruction, access, location] : accesses) {
    IRBuilder<> builder(instruction);
    Value* offset = location.offset;
    if (location.space != Space::shared && location.space != Space::local) {
      if (!op_of(*instruction)) access.pointer->set(builder.CreateInBoundsPtrAdd(location.root, offset));
      continue;
    }
    const Array array = arrays[location.root];
    if (location.space == Space::local) offset = interleave(builder, offset, access, array.grain, gang);
    if (location.space == Space::local && each_gang) {
      Value* index = builder.CreateZExt(gang_index(builder, gang), builder.getInt64Ty());
      offset = builder.CreateAdd(offset, builder.CreateMul(index, builder.getInt64(gang_bytes(location.root))));
    }
    const bool dynamic = location.root->getName() == dynamic_shared_name;
    if (!dynamic) offset = builder.CreateAdd(offset, builder.getInt64(array.start));
    access.pointer->set(Scratch::address(builder, offset, dynamic));
    make_ordinary(*instruction, Align(bytes_of(access)));
  }
  run_llvm(function, "adce");
  return shared_bytes;
}

}  // namespace treadle::compiler::cpu
