// The buffers and arrays of a kernel, with their names and sizes.
#include <llvm/IR/InstIterator.h>

#include <algorithm>

#include "bundle/abi.hpp"
#include "compiler/passes/bounds/bounds.hpp"

namespace treadle::compiler::bounds {
namespace {

using namespace llvm;

/// The size of what an array holds, through every dimension. `std::array` is a struct of one array.
uint32_t element_size(Type* type, const DataLayout& layout) {
  while (type->isArrayTy() || (type->isStructTy() && type->getStructNumElements() == 1))
    type = type->getContainedType(0);
  return std::max<uint32_t>(layout.getTypeAllocSize(type), 1);
}

/// Makes the kernel's own loads of the block at `offset` one load at its start, so that its conditions on a size
/// and the checks speak of the same value.
Value* load_once(IRBuilderBase& prologue, Type* type, uint64_t offset) {
  Value* first = load_argument(prologue, type, offset);
  for (Instruction& instruction : make_early_inc_range(instructions(prologue.GetInsertBlock()->getParent()))) {
    auto* load = dyn_cast<LoadInst>(&instruction);
    if (!load || load == first || load->getType() != type) continue;
    Location location = locate(load->getPointerOperand());
    auto* constant = dyn_cast<ConstantInt>(location.offset);
    if (location.space != Space::block || !constant || constant->getZExtValue() != offset) continue;
    replace(*load, first);
  }
  return first;
}

}  // namespace

Regions::Regions(const Unit& unit) {
  IRBuilder<> prologue(unit.function.getEntryBlock().getTerminator());
  for (const auto& [index, buffer] : enumerate(unit.info.buffers)) {
    const Argument* root = unit.function.getArg(first_buffer_parameter + index);
    if (root->use_empty()) continue;
    Value* count = buffer.fixed_count != 0
                       ? prologue.getInt64(buffer.fixed_count)
                       : load_once(prologue, prologue.getInt64Ty(), buffer.offset + offsetof(abi::Span, count));
    add(root, {buffer.name, buffer.element_size, count});
  }
  if (const GlobalVariable* dynamic = unit.module().getNamedGlobal(dynamic_shared_name)) {
    Value* bytes = load_once(prologue, prologue.getInt32Ty(), offsetof(abi::Header, dynamic_shared_bytes));
    add(dynamic, {"dynamic_shared", 1, prologue.CreateZExt(bytes, prologue.getInt64Ty()), /*untyped=*/true});
  }
}

const Region* Regions::add(const Value* root, Region region) {
  return by_root_[root] = &regions_.emplace_back(std::move(region));
}

const Region* Regions::find(const Location& location, const DataLayout& layout) {
  Value* root = location.root;
  if (const Region* known = by_root_.lookup(root)) return known;
  if (location.space == Space::block || location.space == Space::device) return nullptr;
  Type* type = location.space == Space::local ? cast<AllocaInst>(root)->getAllocatedType()
                                              : cast<GlobalVariable>(root)->getValueType();
  uint32_t size = element_size(type, layout);
  Value* count = ConstantInt::get(location.offset->getType(), root_bytes(*root) / size);
  return add(root, {root->getName().split('.').first.str(), size, count});
}

}  // namespace treadle::compiler::bounds
