#include "compiler/hub.hpp"

#include <llvm/IR/Operator.h>

#include <algorithm>

namespace treadle::compiler {

using namespace llvm;

void Unit::require(Feature feature, const Instruction& cause) const {
  if (std::ranges::none_of(image.requirements, [&](const auto& known) { return known.feature == feature; }))
    image.requirements.push_back({feature, source_line(cause)});
}

std::optional<Space> space_of(const Value& value) {
  if (const auto* parameter = dyn_cast<Argument>(&value))
    return parameter->getArgNo() == 0 ? Space::block : Space::device;
  if (const auto* global = dyn_cast<GlobalVariable>(&value))
    return global->getSection() == shared_section ? Space::shared : Space::constant;
  if (isa<AllocaInst>(value)) return Space::local;
  return std::nullopt;
}

uint64_t root_bytes(const Value& root) {
  if (const auto* local = dyn_cast<AllocaInst>(&root))
    return local->getAllocationSize(local->getDataLayout()).value_or(TypeSize::getZero());
  const auto& global = cast<GlobalVariable>(root);
  return global.getDataLayout().getTypeAllocSize(global.getValueType());
}

uint32_t address_offset(const Argument& root) {
  Attribute attribute = root.getParent()->getAttributes().getParamAttr(root.getArgNo(), address_attribute);
  return std::stoul(attribute.getValueAsString().str());
}

Location locate(Value* pointer) {
  Value* offset = ConstantInt::get(Type::getInt64Ty(pointer->getContext()), 0);
  if (auto* element = dyn_cast<GEPOperator>(pointer); element && element->getSourceElementType()->isIntegerTy(8)) {
    offset = element->getOperand(1);
    pointer = element->getPointerOperand();
  }
  std::optional<Space> space = space_of(*pointer);
  if (!space) report_fatal_error("a pointer is not in hub form; run normalize after LLVM's passes");
  return {pointer, offset, *space};
}

std::optional<Access> access_of(Instruction& instruction) {
  if (auto* load = dyn_cast<LoadInst>(&instruction))
    return Access{&load->getOperandUse(0), load->getType(), load->getAlign(), true, false};
  if (auto* store = dyn_cast<StoreInst>(&instruction))
    return Access{&store->getOperandUse(1), store->getValueOperand()->getType(), store->getAlign(), false, true};
  if (auto* update = dyn_cast<AtomicRMWInst>(&instruction))
    return Access{&update->getOperandUse(0), update->getType(), update->getAlign(), true, true};
  if (auto* swap = dyn_cast<AtomicCmpXchgInst>(&instruction))
    return Access{&swap->getOperandUse(0), swap->getNewValOperand()->getType(), swap->getAlign(), true, true};
  return std::nullopt;
}

Value* load_argument(IRBuilderBase& builder, Type* type, uint64_t offset) {
  Value* block = builder.GetInsertBlock()->getParent()->getArg(0);
  return builder.CreateAlignedLoad(type, builder.CreatePtrAdd(block, builder.getInt64(offset)),
                                   commonAlignment(Align(16), offset));
}

void replace(Instruction& instruction, Value* value) {
  instruction.replaceAllUsesWith(value);
  instruction.eraseFromParent();
}

BasicBlock* split_entry(Function& function) {
  BasicBlock& entry = function.getEntryBlock();
  BasicBlock* rest = entry.splitBasicBlock(entry.begin());
  for (Instruction& instruction : make_early_inc_range(*rest))
    if (isa<AllocaInst>(instruction)) instruction.moveBefore(entry.getTerminator()->getIterator());
  return rest;
}

bool holds_pointers(const Type* type) { return type->isPointerTy() || any_of(type->subtypes(), holds_pointers); }

}  // namespace treadle::compiler
