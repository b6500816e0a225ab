#include <llvm/IR/InstIterator.h>

#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

unsigned lanes_of(const Type& type) { return type.isVectorTy() ? cast<FixedVectorType>(type).getNumElements() : 1; }

// LLVM's scalariser leaves a cast that changes the number of elements; this builds it from shifts.
Value* regroup_bits(BitCastInst& cast) {
  IRBuilder<> builder(&cast);
  Type *from = cast.getSrcTy(), *to = cast.getDestTy();
  unsigned from_bits = from->getScalarSizeInBits(), to_bits = to->getScalarSizeInBits();
  Value* result = PoisonValue::get(to);
  for (unsigned lane = 0; lane < lanes_of(*to); ++lane) {
    unsigned start = lane * to_bits;
    Value* bits = builder.getIntN(to_bits, 0);
    for (unsigned source = start / from_bits; source * from_bits < start + to_bits; ++source) {
      Value* part = from->isVectorTy() ? builder.CreateExtractElement(cast.getOperand(0), source) : cast.getOperand(0);
      unsigned offset = source * from_bits;
      part = builder.CreateLShr(builder.CreateBitCast(part, builder.getIntNTy(from_bits)),
                                start > offset ? start - offset : 0);
      part = builder.CreateShl(builder.CreateZExtOrTrunc(part, bits->getType()), offset > start ? offset - start : 0);
      bits = builder.CreateOr(part, bits);
    }
    bits = builder.CreateBitCast(bits, to->getScalarType());
    result = to->isVectorTy() ? builder.CreateInsertElement(result, bits, lane) : bits;
  }
  return result;
}

// One member of what a phi, select or freeze of an aggregate gives.
Value* member_of(Instruction& whole, unsigned index, IRBuilder<>& builder) {
  Type* type = ExtractValueInst::getIndexedType(whole.getType(), index);
  auto part = [&](unsigned operand) { return builder.CreateExtractValue(whole.getOperand(operand), index); };
  if (isa<SelectInst>(whole)) return builder.CreateSelect(whole.getOperand(0), part(1), part(2));
  if (isa<FreezeInst>(whole)) return builder.CreateFreeze(part(0));
  auto& phi = cast<PHINode>(whole);
  PHINode* member = PHINode::Create(type, phi.getNumIncomingValues(), "", phi.getIterator());
  for (auto [value, block] : zip(phi.incoming_values(), phi.blocks())) {
    int known = member->getBasicBlockIndex(block);
    member->addIncoming(known >= 0 ? member->getIncomingValue(known)
                                   : IRBuilder<>(block->getTerminator()).CreateExtractValue(value, index),
                        block);
  }
  return member;
}

Value* split_aggregate(Instruction& whole) {
  IRBuilder<> builder(whole.getParent(),
                      isa<PHINode>(whole) ? whole.getParent()->getFirstInsertionPt() : whole.getIterator());
  Type* type = whole.getType();
  Value* result = PoisonValue::get(type);
  for (unsigned i = 0; i < (type->isStructTy() ? type->getStructNumElements() : type->getArrayNumElements()); ++i)
    result = builder.CreateInsertValue(result, member_of(whole, i, builder), i);
  return result;
}

bool split_once(Function& function) {
  bool changed = false;
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    Value* replacement = nullptr;
    if (auto* cast = dyn_cast<BitCastInst>(&instruction);
        cast && (cast->getSrcTy()->isVectorTy() != cast->getDestTy()->isVectorTy() ||
                 lanes_of(*cast->getSrcTy()) != lanes_of(*cast->getDestTy())))
      replacement = regroup_bits(*cast);
    else if (instruction.getType()->isAggregateType() && isa<PHINode, SelectInst, FreezeInst>(instruction))
      replacement = split_aggregate(instruction);
    if (!replacement) continue;
    replace(instruction, replacement);
    changed = true;
  }
  return changed;
}

}  // namespace

void scalarize(Function& function) {
  while (split_once(function)) {
  }
  auto is_compound = [](const Value* value) { return value->getType()->isVectorTy() || isa<InsertValueInst>(value); };
  if (any_of(instructions(function),
             [&](Instruction& instruction) { return any_of(instruction.operand_values(), is_compound); }))
    run_llvm(function, "instsimplify,scalarizer<load-store>,instsimplify,adce");
}

}  // namespace treadle::compiler
