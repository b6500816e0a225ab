// Finds the accesses that need a check.
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LazyValueInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/bounds/bounds.hpp"

namespace treadle::compiler::bounds {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

/// Larger constants stay inside an index, so that sums and products of those taken out cannot overflow.
constexpr unsigned constant_bits = 30;

bool is_small(const APInt& value) { return value.isSignedIntN(constant_bits); }

/// An offset taken apart.
struct Parts {
  Position position;
  /// Whether a product may wrap, so that an index outside its window can still give a good offset.
  bool may_wrap = false;
};

/// Moves a constant factor from the index to the scale, and returns the product that it came from.
BinaryOperator* take_factor(Position& position) {
  auto* product = dyn_cast<BinaryOperator>(position.index);
  const APInt* constant = nullptr;
  if (!product ||
      !(match(product, m_Shl(m_Value(), m_APInt(constant))) || match(product, m_Mul(m_Value(), m_APInt(constant)))))
    return nullptr;
  APInt factor = product->isShift() ? APInt(64, 1).shl(*constant) : constant->sext(64);
  if (!factor.isStrictlyPositive() || !is_small(factor) || !is_small(factor * position.scale)) return nullptr;
  position.scale *= factor.getSExtValue();
  position.index = product->getOperand(0);
  return product;
}

Parts take_apart(Value* offset) {
  Parts parts{{offset}};
  Position& position = parts.position;
  Value* inner = nullptr;
  while (true) {
    if (const APInt* constant = nullptr; match(position.index, m_AddLike(m_Value(inner), m_APInt(constant))) &&
                                         is_small(*constant) && is_small(*constant * position.scale)) {
      position.displacement += constant->getSExtValue() * position.scale;
      position.index = inner;
    } else if (BinaryOperator* product = take_factor(position)) {
      parts.may_wrap |= !product->hasNoSignedWrap();
    } else {
      break;
    }
  }
  if (!match(position.index, m_ZExtOrSExt(m_Value(inner))) || !inner->getType()->isIntegerTy(32)) return parts;
  position.is_signed = isa<SExtInst>(position.index);
  position.index = inner;
  // LLVM scales an index in 32 bits where it knows that to be safe.
  auto* narrowed = dyn_cast<OverflowingBinaryOperator>(inner);
  if (position.scale == 1 && !position.is_signed && narrowed && narrowed->hasNoUnsignedWrap()) take_factor(position);
  return {position};
}

/// The values that `value` can have at `at`. Going down into its operands finds conditions that were tested after it
/// was computed.
ConstantRange range_at(Value* value, Instruction* at, const Analyses& analyses, unsigned depth = 5) {
  const SCEV* evolution = analyses.evolution.getSCEV(value);
  ConstantRange range = analyses.values.getConstantRange(value, at, /*UndefAllowed=*/false)
                            .intersectWith(analyses.evolution.getUnsignedRange(evolution))
                            .intersectWith(analyses.evolution.getSignedRange(evolution));
  auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction || depth == 0) return range;
  auto operand = [&](unsigned i) { return range_at(instruction->getOperand(i), at, analyses, depth - 1); };
  if (auto* binary = dyn_cast<BinaryOperator>(value))
    return range.intersectWith(operand(0).binaryOp(binary->getOpcode(), operand(1)));
  if (isa<ZExtInst, SExtInst, TruncInst>(value))
    return range.intersectWith(operand(0).castOp(cast<CastInst>(value)->getOpcode(), range.getBitWidth()));
  return range;
}

/// Whether the offset's range lies inside a region of fixed size.
bool fits_by_range(const Check& check, Value* offset, const Analyses& analyses) {
  const Region& region = *check.region;
  auto* count = dyn_cast<ConstantInt>(region.count);
  if (!count) return false;
  uint64_t bytes = count->getZExtValue() * region.element_size;
  if (bytes < static_cast<uint64_t>(check.width)) return false;
  ConstantRange good(APInt(64, 0), APInt(64, bytes - check.width + 1));
  return good.contains(range_at(offset, check.access, analyses, 0)) ||
         good.contains(range_at(offset, check.access, analyses));
}

/// Whether the access lies inside one element, whose index the kernel has itself compared with the count.
bool fits_by_condition(const Check& check, ScalarEvolution& evolution) {
  const auto& [index, is_signed, scale, displacement] = check.position;
  int64_t element = divideFloorSigned(displacement, scale);
  if (scale != check.region->element_size || displacement - element * scale + check.width > scale) return false;
  Type* wide = check.region->count->getType();
  const SCEV* narrow = evolution.getSCEV(index);
  const SCEV* extended =
      is_signed ? evolution.getNoopOrSignExtend(narrow, wide) : evolution.getNoopOrZeroExtend(narrow, wide);
  const SCEV* position = evolution.getAddExpr(extended, evolution.getConstant(wide, element, /*isSigned=*/true));
  return evolution.isKnownPredicateAt(CmpInst::ICMP_ULT, position, evolution.getSCEV(check.region->count),
                                      check.access);
}

/// Sorts accesses into families.
class Families {
 public:
  explicit Families(ScalarEvolution& evolution) : evolution_(evolution) {}

  void assign(Check& check, Value* offset) {
    const SCEV* own = evolution_.getSCEV(offset);
    for (check.family = 0; check.family < firsts_.size(); ++check.family) {
      auto [region, first] = firsts_[check.family];
      if (region != check.region) continue;
      if (auto distance = evolution_.computeConstantDifference(own, first); distance && is_small(*distance)) {
        check.shift = distance->getSExtValue();
        return;
      }
    }
    firsts_.emplace_back(check.region, own);
  }

 private:
  ScalarEvolution& evolution_;
  std::vector<std::pair<const Region*, const SCEV*>> firsts_;
};

}  // namespace

Checks find_checks(Function& function, Regions& regions, const Analyses& analyses) {
  Checks checks;
  Families families(analyses.evolution);
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
    for (Instruction& instruction : *block) {
      std::optional<Access> access = access_of(instruction);
      if (!access) continue;
      Location location = locate(access->pointer->get());
      const Region* region = regions.find(location, function.getDataLayout());
      if (!region) continue;
      auto [position, may_wrap] = take_apart(location.offset);
      auto width = static_cast<int64_t>(function.getDataLayout().getTypeStoreSize(access->type));
      Check check{&instruction, region, position, width};
      if (fits_by_range(check, location.offset, analyses) || fits_by_condition(check, analyses.evolution)) continue;
      if (may_wrap) check.position = {location.offset};
      families.assign(check, location.offset);
      checks.push_back(check);
    }
  }
  return checks;
}

void drop_implied(Checks& checks, const DominatorTree& dominators) {
  DenseMap<size_t, Checks> kept;
  std::erase_if(checks, [&](const Check& check) {
    bool start_checked = false, end_checked = false;
    for (const Check& earlier : kept[check.family]) {
      if (!dominators.dominates(earlier.access, check.access)) continue;
      start_checked |= earlier.shift <= check.shift;
      end_checked |= earlier.shift + earlier.width >= check.shift + check.width;
    }
    if (start_checked && end_checked) return true;
    kept[check.family].push_back(check);
    return false;
  });
}

}  // namespace treadle::compiler::bounds
