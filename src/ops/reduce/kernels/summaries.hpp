// What a thread knows of the elements that it has seen. Each summary is a centre and something measured from it, so a
// team first agrees on a centre, moves its measures there, and then joins them.
#pragma once

#include <cmath>
#include <functional>
#include <limits>

#include "ops/reduce/kernels/cursor.hpp"

namespace treadle::reduce {

/// The greatest element, and the sum of the exponentials of the elements less that one.
struct Exponentials {
  /// Kept finite, so that no difference from it is NaN unless an element is.
  float center = std::numeric_limits<float>::lowest();
  float sum = 0;

  /// Takes in a stretch. If `keeps`, the cursor holds the exponentials afterwards.
  void absorb(auto& cursor, bool keeps) {
    const float top = cursor.fold(center, [](float most, float value, auto) { return larger(value, most); }, larger);
    move_to(std::min(top, std::numeric_limits<float>::max()));
    const auto add = [&](float total, float& value, auto) {
      const float power = fast::exp(value - center);
      value = keeps ? power : value;
      return total + power;
    };
    sum += cursor.template fold<true>(0.0F, add, std::plus{});
  }

  void share(auto team) {
    move_to(team.all(center, larger));
    sum = team.all(sum, std::plus{});
  }

 private:
  /// Passes over a NaN in `a`, in one instruction.
  static constexpr auto larger = [](float a, float b) {
    return target::has(Feature::cuda) ? std::fmax(a, b) : a > b ? a : b;
  };

  void move_to(float to) {
    sum *= fast::exp(center - to);
    center = to;
  }
};

/// The sums of the elements' distances from a centre near their mean, and of the squares of those.
struct Moments {
  float center = 0, count = 0;
  vec<float, 2> sums{};

  /// Takes in a stretch. Unless it `centers`, the centre stays at zero and only the squares mean anything.
  void absorb(auto& cursor, bool centers) {
    const auto added = static_cast<float>(cursor.held());
    if (centers) {
      const float total = cursor.fold(0.0F, [](float sum, float value, auto) { return sum + value; }, std::plus{});
      move_to(fast::divide(center * count + total, std::max(count + added, 1.0F)));
    }
    count += added;
    const auto add = [&](vec<float, 2> total, float value, auto) {
      const float distance = between(center, value);
      return vec<float, 2>{total.x + distance, total.y + distance * distance};
    };
    sums += cursor.fold(vec<float, 2>{}, add, std::plus{});
  }

  void share(auto team, bool centers) {
#pragma clang fp contract(off)  // each member's product, fused into the sum, would give it a centre of its own
    if (centers) {
      const vec<float, 2> totals = team.all(vec<float, 2>{center * count, count}, std::plus{});
      move_to(fast::divide(totals.x, std::max(totals.y, 1.0F)));
      count = totals.y;
    }
    sums = team.all(sums, std::plus{});
  }

 private:
  /// A centre counts as it was rounded, and must not be fused into this with the quotient that gave it.
  static float between(float from, float to) {
#pragma clang fp contract(off)
    return to - from;
  }

  void move_to(float to) {
    const float shift = between(to, center), moved = sums.x + count * shift;
    sums = {moved, sums.y + shift * (sums.x + moved)};
    center = to;
  }
};

/// The greatest element, a NaN being greater than any number, and the least rank among the elements equal to it.
template <class Value>
struct Greatest {
  Value center;
  uint32_t rank = UINT32_MAX;

  /// Takes in a stretch. An element's rank, if it `ranks` them, is its index with the bits of `reversal` flipped.
  void absorb(auto& cursor, bool ranks, uint32_t reversal) {
    move_to(cursor.fold(center, [](Value most, Value value, auto) { return larger(most, value); }, larger));
    const auto find = [&](uint32_t least, Value value, uint32_t index) {
      return smaller(least, ties(value, center) ? index ^ reversal : UINT32_MAX);
    };
    if (ranks) rank = cursor.fold(rank, find, smaller);
  }

  void share(auto team, bool ranks) {
    move_to(team.all(center, larger));
    if (ranks) rank = team.all(rank, smaller);
  }

 private:
  static bool is_nan(Value value) { return value != value; }  // NOLINT(misc-redundant-expression)
  static bool ties(Value value, Value top) { return (value == top) | is_nan(value); }
  static constexpr auto larger = [](Value a, Value b) { return ((a > b) | is_nan(a)) ? a : b; };
  static constexpr auto smaller = [](uint32_t a, uint32_t b) { return a < b ? a : b; };

  void move_to(Value to) {
    rank = ties(center, to) ? rank : UINT32_MAX;
    center = to;
  }
};

}  // namespace treadle::reduce
