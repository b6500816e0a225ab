// Turns checks into comparisons of an index with a limit that is the same for the whole launch.
#include <algorithm>

#include "compiler/passes/bounds/bounds.hpp"

namespace treadle::compiler::bounds {
namespace {

using namespace llvm;

constexpr int64_t i32_values = int64_t{1} << 32;

bool is_narrow(const Position& position) { return position.index->getType()->isIntegerTy(32); }

Value* subtract_or_zero(IRBuilderBase& builder, Value* value, int64_t amount) {
  if (amount == 0) return value;
  Value* constant = builder.getInt64(amount);
  return builder.CreateSub(builder.CreateBinaryIntrinsic(Intrinsic::umax, value, constant), constant);
}

/// The number of steps of `scale` bytes from the region's start after which `reach` bytes still fit.
Value* places(IRBuilderBase& builder, const Region& region, int64_t scale, int64_t reach) {
  if (scale == region.element_size) return subtract_or_zero(builder, region.count, (reach - 1) / scale);
  Value* bytes = builder.CreateMul(region.count, builder.getInt64(region.element_size));
  Value* starts = subtract_or_zero(builder, bytes, reach - 1);
  return builder.CreateUDiv(builder.CreateAdd(starts, builder.getInt64(scale - 1)), builder.getInt64(scale));
}

/// The window of `check`. That of an unsigned i32 from zero may be longer than 2^32, which saves cutting it.
Window open_window(IRBuilderBase& builder, const Check& check) {
  const Position& position = check.position;
  int64_t steps = divideFloorSigned(position.displacement, position.scale);
  int64_t reach = position.displacement - steps * position.scale + check.width;
  Window window{-steps, places(builder, *check.region, position.scale, reach)};
  if (!is_narrow(position)) return window;
  int64_t lowest = position.is_signed ? -i32_values / 2 : 0;
  if (window.first < lowest) window = {lowest, subtract_or_zero(builder, window.length, lowest - window.first)};
  int64_t longest = std::max<int64_t>(lowest + i32_values - window.first, 0);
  if (longest < i32_values)
    window.length = builder.CreateBinaryIntrinsic(Intrinsic::umin, window.length, builder.getInt64(longest));
  return window;
}

Instruction* end_of_prologue(const Check& check) {
  return check.access->getFunction()->getEntryBlock().getTerminator();
}

Value* fails(IRBuilderBase& builder, const Check& check) {
  IRBuilder<> prologue(end_of_prologue(check));
  auto [first, length] = open_window(prologue, check);
  Value* index = check.position.index;
  if (first != 0) index = builder.CreateSub(index, builder.CreateTrunc(builder.getInt64(first), index->getType()));
  Value* outside = builder.CreateICmpUGE(index, prologue.CreateTrunc(length, index->getType()));
  if (!is_narrow(check.position)) return outside;
  return builder.CreateAnd(outside, prologue.CreateICmpULT(length, prologue.getInt64(i32_values)));
}

}  // namespace

Window window_of(const Check& check) {
  IRBuilder<> prologue(end_of_prologue(check));
  Window window = open_window(prologue, check);
  if (is_narrow(check.position))
    window.length = prologue.CreateBinaryIntrinsic(Intrinsic::umin, window.length, prologue.getInt64(i32_values));
  return window;
}

Value* wide_index(IRBuilderBase& builder, const Position& position) {
  return builder.CreateIntCast(position.index, builder.getInt64Ty(), position.is_signed);
}

bool join_family(Checks& checks, Check check) {
  auto relative = std::ranges::find(checks, check.family, &Check::family);
  if (relative == checks.end()) return false;
  check.position = relative->position;
  check.position.displacement += check.shift - relative->shift;
  checks.push_back(check);
  return true;
}

Checks envelopes(std::span<const Check> checks) {
  Checks wide;
  for (const Check& check : checks) {
    auto envelope = std::ranges::find(wide, check.family, &Check::family);
    if (envelope == wide.end()) {
      wide.push_back(check);
      continue;
    }
    int64_t& start = envelope->position.displacement;
    int64_t end = std::max(start + envelope->width, check.position.displacement + check.width);
    start = std::min(start, check.position.displacement);
    envelope->width = end - start;
  }
  return wide;
}

Value* any_fails(IRBuilderBase& builder, std::span<const Check> checks) {
  Value* any = nullptr;
  for (const Check& envelope : envelopes(checks)) {
    Value* bad = fails(builder, envelope);
    any = any ? builder.CreateOr(any, bad) : bad;
  }
  return any;
}

}  // namespace treadle::compiler::bounds
