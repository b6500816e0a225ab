// The host's calling convention passes a vector of halves as 64-bit words. ptxas spends an instruction on each shift of
// those, but none on a move: it converts either half of a register, and rounds two floats into one.
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/targets/cuda/cuda.hpp"

namespace treadle::compiler::cuda {

using namespace llvm;

namespace {

/// The word and the quarter of it that `part` is, if it is one.
std::optional<std::pair<Instruction*, unsigned>> quarter_taken(Instruction& part) {
  using namespace PatternMatch;
  Value* word = nullptr;
  uint64_t shift = 0;
  if (!part.getType()->isIntegerTy(16) || !match(&part, m_Trunc(m_Value(word))) || !word->getType()->isIntegerTy(64))
    return {};
  if (Value* whole = nullptr; match(word, m_LShr(m_Value(whole), m_ConstantInt(shift))))
    word = whole;
  else
    shift = 0;
  if (shift % 16 != 0 || shift >= 64 || !isa<Instruction>(word)) return {};
  return {{cast<Instruction>(word), shift / 16}};
}

/// Notes in `parts` the quarters that `word` is put together from, unless it has anything else in it.
bool find_quarters(Value* word, std::array<Value*, 4>& parts) {
  using namespace PatternMatch;
  Value *left = nullptr, *right = nullptr;
  if (match(word, m_DisjointOr(m_Value(left), m_Value(right))))
    return find_quarters(left, parts) && find_quarters(right, parts);
  uint64_t shift = 0;
  if (!match(word, m_ZExt(m_Value(left))) && !match(word, m_Shl(m_ZExt(m_Value(left)), m_ConstantInt(shift))))
    return false;
  return left->getType()->isIntegerTy(16) && shift % 16 == 0 && shift < 64 && !std::exchange(parts[shift / 16], left);
}

}  // namespace

void name_quarters(Function& entry) {
  DenseMap<Instruction*, Value*> opened;
  SmallVector<WeakTrackingVH> replaced;
  Type* quarter = Type::getInt16Ty(entry.getContext());
  for (Instruction* instruction : to_vector(make_pointer_range(instructions(entry)))) {
    IRBuilder<> builder(instruction);
    Value* moved = nullptr;
    if (const auto taken = quarter_taken(*instruction)) {
      Value*& parts = opened[taken->first];
      if (!parts) {
        IRBuilder<> early(taken->first->getParent(), *taken->first->getInsertionPointAfterDef());
        parts = pure_instruction(early, "mov.b64 {$0, $1, $2, $3}, $4;", "=h,=h,=h,=h,l",
                                 StructType::get(quarter, quarter, quarter, quarter), taken->first);
      }
      moved = builder.CreateExtractValue(parts, taken->second);
    } else if (std::array<Value*, 4> parts{}; instruction->getType()->isIntegerTy(64) &&
                                              find_quarters(instruction, parts) && !is_contained(parts, nullptr)) {
      moved = pure_instruction(builder, "mov.b64 $0, {$1, $2, $3, $4};", "=l,h,h,h,h", instruction->getType(), parts);
    }
    if (moved) instruction->replaceAllUsesWith(moved), replaced.emplace_back(instruction);
  }
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(replaced);
}

}  // namespace treadle::compiler::cuda
