// Turns checks into comparisons of an index with a limit that is the same for the whole launch.
#include <algorithm>

#include "compiler/passes/bounds/bounds.hpp"

namespace treadle::compiler::bounds {
namespace {

using namespace llvm;

constexpr int64_t i32_values = int64_t{1} << 32;

bool is_narrow(const Position& position) { return position.index->getType()->isIntegerTy(32); }

Value* at_most(IRBuilderBase& builder, Value* value, int64_t limit) {
  return builder.CreateBinaryIntrinsic(Intrinsic::umin, value, builder.getInt64(limit));
}

Value* subtract_or_zero(IRBuilderBase& builder, Value* value, int64_t amount) {
  if (amount == 0) return value;
  Value* constant = ConstantInt::get(value->getType(), amount);
  return builder.CreateSub(builder.CreateBinaryIntrinsic(Intrinsic::umax, value, constant), constant);
}

/// The window of `check`. That of an unsigned i32 from zero may be longer than 2^32, which saves cutting it.
Window open_window(IRBuilderBase& builder, const Check& check) {
  const Region& region = *check.region;
  const auto& [index, is_signed, scale, displacement] = check.position;
  int64_t first = -divideFloorSigned(displacement, scale), reach = displacement + first * scale + check.width;
  // From the region's start, `reach` bytes fit after each of `places - lost` steps of `scale`.
  Value* places = region.count;
  int64_t lost = (reach - 1) / scale;
  if (scale != region.element_size) {
    Value* bytes = builder.CreateMul(region.count, builder.getInt64(region.element_size));
    places = builder.CreateAdd(bytes, builder.getInt64(scale - 1 - (reach - 1) % scale));
    places = builder.CreateUDiv(places, builder.getInt64(scale));
  }
  if (!is_narrow(check.position)) return {first, subtract_or_zero(builder, places, lost)};

  int64_t lowest = is_signed ? -i32_values / 2 : 0;
  if (first < lowest) lost += lowest - std::exchange(first, lowest);
  int64_t longest = std::max<int64_t>(lowest + i32_values - first, 0);
  if (longest < i32_values) places = at_most(builder, places, longest + lost);
  if (longest + lost < i32_values) places = builder.CreateTrunc(places, index->getType());
  return {first, builder.CreateZExt(subtract_or_zero(builder, places, lost), builder.getInt64Ty())};
}

Value* fails(IRBuilderBase& builder, const Check& check) {
  IRBuilder<> prologue(check.access->getFunction()->getEntryBlock().getTerminator());
  auto [first, length] = open_window(prologue, check);
  Value* index = check.position.index;
  if (first != 0) index = builder.CreateSub(index, builder.CreateTrunc(builder.getInt64(first), index->getType()));
  Value* outside = builder.CreateICmpUGE(index, prologue.CreateTrunc(length, index->getType()));
  if (is_narrow(check.position))
    outside = builder.CreateAnd(outside, prologue.CreateICmpULT(length, prologue.getInt64(i32_values)));
  return check.condition ? builder.CreateLogicalAnd(check.condition, outside) : outside;
}

Checks::iterator find_relative(Checks& checks, const Check& check) {
  return std::ranges::find_if(
      checks, [&](const Check& other) { return other.family == check.family && other.condition == check.condition; });
}

}  // namespace

Window window_of(IRBuilderBase& builder, const Check& check) {
  Window window = open_window(builder, check);
  if (is_narrow(check.position)) window.length = at_most(builder, window.length, i32_values);
  return window;
}

Value* wide_index(IRBuilderBase& builder, const Position& position) {
  return builder.CreateIntCast(position.index, builder.getInt64Ty(), position.is_signed);
}

bool join_family(Checks& checks, Check check) {
  auto relative = find_relative(checks, check);
  if (relative == checks.end()) return false;
  check.position = relative->position;
  check.position.displacement += check.shift - relative->shift;
  checks.push_back(check);
  return true;
}

Checks envelopes(std::span<const Check> checks) {
  Checks wide;
  for (const Check& check : checks) {
    auto envelope = find_relative(wide, check);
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
