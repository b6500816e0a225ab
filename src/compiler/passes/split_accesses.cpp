#include <llvm/IR/InstIterator.h>

#include <bit>

#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

void split(Instruction& instruction, const Access& access, uint64_t size) {
  IRBuilder<> builder(&instruction);
  Type* whole = builder.getIntNTy(8 * size);
  Type* exact = builder.getIntNTy(instruction.getDataLayout().getTypeSizeInBits(access.type));
  Value* bits = access.writes
                    ? builder.CreateZExt(builder.CreateBitOrPointerCast(instruction.getOperand(0), exact), whole)
                    : ConstantInt::get(whole, 0);
  for (uint64_t offset = 0, width = 0; offset < size; offset += width) {
    Align alignment = commonAlignment(access.alignment, offset);
    width = std::min({alignment.value(), std::bit_floor(size - offset), uint64_t{8}});
    Type* piece = builder.getIntNTy(8 * width);
    Value* address = builder.CreatePtrAdd(access.pointer->get(), builder.getInt64(offset));
    if (access.writes) {
      builder.CreateAlignedStore(builder.CreateTrunc(builder.CreateLShr(bits, 8 * offset), piece), address, alignment);
    } else {
      Value* loaded = builder.CreateZExt(builder.CreateAlignedLoad(piece, address, alignment), whole);
      bits = builder.CreateOr(builder.CreateShl(loaded, 8 * offset), bits);
    }
  }
  if (access.reads)
    instruction.replaceAllUsesWith(builder.CreateBitOrPointerCast(builder.CreateTrunc(bits, exact), access.type));
  instruction.eraseFromParent();
}

}  // namespace

void split_accesses(Function& function) {
  const DataLayout& layout = function.getDataLayout();
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    std::optional<Access> access = access_of(instruction);
    if (!access || instruction.isAtomic() || access->type->isAggregateType()) continue;
    uint64_t size = layout.getTypeStoreSize(access->type);
    if (size > access->alignment.value() || size > 8 || !std::has_single_bit(size) ||
        !layout.typeSizeEqualsStoreSize(access->type))
      split(instruction, *access, size);
  }
}

}  // namespace treadle::compiler
