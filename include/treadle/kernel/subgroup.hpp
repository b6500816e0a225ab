// Operations among the lanes of a subgroup. Each acts among the active lanes: those that reach the call together.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include <treadle/float16.hpp>
#include <treadle/kernel/builtins.hpp>

namespace treadle::subgroup {

/// The number of lanes in a full subgroup: a power of two from 1 to 64.
inline uint32_t size() { return builtin::treadle_subgroup_size(); }

/// This thread's position in its subgroup.
inline uint32_t lane() { return builtin::treadle_subgroup_lane(); }

/// This subgroup's position in its workgroup.
inline uint32_t id() { return builtin::treadle_subgroup_id(); }

/// Makes the active lanes' writes visible to each other.
inline void barrier() { builtin::treadle_subgroup_barrier(); }

/// A mask with bit `i` set if lane `i` is active and its condition holds.
inline uint64_t ballot(bool condition) { return builtin::treadle_ballot(condition); }

/// Whether the condition holds in some active lane.
inline bool any(bool condition) { return ballot(condition) != 0; }

/// Whether the condition holds in every active lane.
inline bool all(bool condition) { return ballot(!condition) == 0; }

/// The value of lane `source`, which must be active.
template <class T>
  requires std::is_trivially_copyable_v<T>
T shuffle(T value, uint32_t source) {
  uint32_t words[(sizeof(T) + 3) / 4]{};
  __builtin_memcpy(words, &value, sizeof(T));
  for (uint32_t& word : words) word = builtin::treadle_shuffle(word, source);
  __builtin_memcpy(static_cast<void*>(&value), words, sizeof(T));
  return value;
}

/// The value of lane `lane() ^ mask`, which must be active.
template <class T>
T shuffle_xor(T value, uint32_t mask) {
  return shuffle(value, lane() ^ mask);
}

/// The value of the first active lane.
template <class T>
T broadcast(T value) {
  return shuffle(value, std::countr_zero(ballot(true)));
}

}  // namespace treadle::subgroup

namespace treadle {

/// What subgroups and groups can sum and compare: integers of 8 to 64 bits, and floating-point numbers.
template <class T>
concept Summable =
    (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) || std::is_same_v<T, f16> || std::is_same_v<T, bf16>;

namespace detail {

/// The type of 32 or 64 bits in which numbers of type `T` are combined.
template <class T>
using Promoted = decltype(T{} + 0);

/// The unsigned integer of that size.
template <class T>
using WordOf = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

/// The highest lane in `mask`, or this lane if it is empty.
inline uint32_t last_lane(uint64_t mask) { return mask != 0 ? std::bit_width(mask) - 1 : subgroup::lane(); }

/// The nearest of `lanes` below this one, or this one if it is the first.
inline uint32_t previous_lane(uint64_t lanes) { return last_lane(lanes & ((uint64_t{1} << subgroup::lane()) - 1)); }

/// The value of that lane, or `otherwise` in the first.
template <class T>
T from_previous_lane(T value, uint64_t lanes, T otherwise) {
  const uint32_t previous = previous_lane(lanes);
  const T before = subgroup::shuffle(value, previous);
  return previous == subgroup::lane() ? otherwise : before;
}

/// Combines the values of `lanes`, which are active and include this one, or with `Scan` of those up to this one.
template <bool Scan, class T>
T combine_lanes(T value, uint64_t lanes, auto combine) {
  // Each step doubles the run of lanes combined. `source` is the lane just before the run, or this one if none is.
  const uint32_t self = subgroup::lane();
  uint32_t source = previous_lane(lanes);
  for (uint32_t run = 1; run < subgroup::size(); run *= 2) {
    const T earlier = subgroup::shuffle(value, source);
    const uint32_t beyond = subgroup::shuffle(source, source);
    value = source == self ? value : combine(earlier, value);
    source = beyond == source ? self : beyond;
  }
  return Scan ? value : subgroup::shuffle(value, last_lane(lanes));
}

/// The sum over all active lanes, or with `Scan` over those up to this one.
template <bool Scan, class T>
T add_lanes(T value) {
  using builtin::Combine;
  constexpr auto add = Scan ? builtin::treadle_scan : builtin::treadle_reduce;
  if constexpr (sizeof(T) == 4) {
    constexpr Combine how = std::is_integral_v<T> ? Combine::add : Combine::add_f32;
    return std::bit_cast<T>(add(how, std::bit_cast<uint32_t>(value)));
  } else if constexpr (std::is_integral_v<T>) {
    // Pieces of 26 bits leave a word room for the carries of 64 lanes.
    const auto piece = [&](int shift) {
      return uint64_t{add(Combine::add, static_cast<uint32_t>(value >> shift) & 0x3ffffff)} << shift;
    };
    return static_cast<T>(piece(0) + piece(26) + piece(52));
  } else {
    return combine_lanes<Scan>(value, subgroup::ballot(true), [](T a, T b) { return a + b; });
  }
}

/// A one-to-one map from numbers to keys, such that the largest key is that of a NaN if there is one, and else that of
/// the greatest number or, with `Least`, of the least.
template <bool Least, class T>
struct Ranking {
  using Key = WordOf<T>;
  static constexpr Key all = ~Key{0}, top = all - all / 2, flip = Least ? all : 0;

  static Key key(T value) {
    const auto bits = std::bit_cast<Key>(value);
    if constexpr (std::is_integral_v<T>)
      return bits ^ (std::is_signed_v<T> ? top : 0) ^ flip;
    else
      return value != value ? all : bits ^ (bits & top ? all : top) ^ flip;  // NOLINT(misc-redundant-expression): NaN
  }
  static T value(Key key) {
    key ^= flip;
    return std::bit_cast<T>(key ^ (std::is_unsigned_v<T> ? 0 : std::is_integral_v<T> || (key & top) ? top : all));
  }
};

/// The largest key among the active lanes.
inline uint32_t largest_key(uint32_t key) { return builtin::treadle_reduce(builtin::Combine::max_unsigned, key); }
inline uint64_t largest_key(uint64_t key) {
  const uint32_t high = largest_key(static_cast<uint32_t>(key >> 32));
  return uint64_t{high} << 32 | largest_key(key >> 32 == high ? static_cast<uint32_t>(key) : 0);
}

}  // namespace detail

namespace subgroup {

/// The sum over the active lanes. Integers wrap; `f16` and `bf16` are summed as floats.
template <Summable T>
T sum(T value) {
  return static_cast<T>(detail::add_lanes<false, detail::Promoted<T>>(value));
}

/// The sum over the active lanes up to and including this one.
template <Summable T>
T scan(T value) {
  return static_cast<T>(detail::add_lanes<true, detail::Promoted<T>>(value));
}

/// The sum over the active lanes before this one.
template <Summable T>
T exclusive_scan(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<detail::WordOf<T>>(scan(value)) - value);
  } else {
    return detail::from_previous_lane(scan(value), ballot(true), T{});
  }
}

/// The least value among the active lanes, or NaN if one is.
template <Summable T>
T min(T value) {
  using Ranking = detail::Ranking<true, detail::Promoted<T>>;
  return static_cast<T>(Ranking::value(detail::largest_key(Ranking::key(value))));
}

/// The greatest value among the active lanes, or NaN if one is.
template <Summable T>
T max(T value) {
  using Ranking = detail::Ranking<false, detail::Promoted<T>>;
  return static_cast<T>(Ranking::value(detail::largest_key(Ranking::key(value))));
}

}  // namespace subgroup
}  // namespace treadle
