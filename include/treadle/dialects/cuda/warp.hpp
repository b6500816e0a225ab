// CUDA's warps. The compiler gives these kernels subgroups of 32 lanes on every device.
#pragma once

#include <treadle/dialects/cuda/threads.hpp>
#include <treadle/dialects/lanes.hpp>

namespace treadle::dialects::cuda {

inline constexpr int warpSize = 32;
inline constexpr unsigned whole_warp = ~0U;

/// A distance between lanes, of which CUDA takes five bits. HIP code that needs more was written for 64 lanes.
inline unsigned within_warp(unsigned distance, [[maybe_unused]] int width) {
#ifdef __HIPCC__
  if (width > warpSize || distance >= warpSize) TREADLE_FAULT(warp_of_64_lanes);
#endif
  return distance % warpSize;
}

/// The lanes that a branch has sent towards a different call of this function, which the compiler answers.
extern "C" unsigned long long treadle_parted_lanes();

/// The lanes that reach a call together always meet, and no others can: a mask that asks for that is a fault.
inline void meet(unsigned long long mask) {
  if (mask & treadle_parted_lanes()) TREADLE_FAULT(mask_across_branches);
}

#define TREADLE_SHUFFLE(name, ...)                                               \
  template <class T>                                                             \
  T name(T value, int n, int width = warpSize) {                                 \
    return __VA_ARGS__;                                                          \
  }                                                                              \
  template <class T>                                                             \
  T name##_sync(unsigned long long mask, T value, int n, int width = warpSize) { \
    meet(mask);                                                                  \
    return name(value, n, width);                                                \
  }
TREADLE_SHUFFLE(__shfl, from_lane(value, within_warp(__builtin_constant_p(n) && n > 0 ? n : n & 31, width), width))
TREADLE_SHUFFLE(__shfl_up, from_below(value, within_warp(n, width), width))
TREADLE_SHUFFLE(__shfl_down, from_above(value, within_warp(n, width), width))
TREADLE_SHUFFLE(__shfl_xor, from_opposite(value, within_warp(n, width), width))
#undef TREADLE_SHUFFLE

#ifdef __HIPCC__
using LaneMask = unsigned long long;
#else
using LaneMask = unsigned;
#endif

inline LaneMask __ballot(int condition) { return subgroup::ballot(condition != 0); }
inline int __any(int condition) { return subgroup::any(condition != 0); }
inline int __all(int condition) { return subgroup::all(condition != 0); }
inline LaneMask __activemask() { return __ballot(1); }
inline LaneMask __ballot_sync(LaneMask mask, int condition) { return meet(mask), __ballot(condition) & mask; }
inline int __any_sync(LaneMask mask, int condition) { return __ballot_sync(mask, condition) != 0; }
inline int __all_sync(LaneMask mask, int condition) { return __ballot_sync(mask, !condition) == 0; }
inline int __uni_sync(LaneMask mask, int condition) {
  return __all_sync(mask, condition) | !__any_sync(mask, condition);
}
inline void __syncwarp(LaneMask mask = whole_warp) { meet(mask), subgroup::barrier(); }
inline unsigned __lane_id() { return subgroup::lane(); }

template <class T>
unsigned __match_any_sync(unsigned mask, T value) {
  meet(mask);
  return fold_lanes(mask, std::bit_cast<detail::WordOf<T>>(value), 0U,
                    [&](unsigned found, auto other, unsigned source) {
                      return found | unsigned{other == std::bit_cast<detail::WordOf<T>>(value)} << source;
                    });
}

template <class T>
unsigned __match_all_sync(unsigned mask, T value, int* same) {
  *same = __match_any_sync(mask, value) == __ballot_sync(mask, 1);
  return *same ? mask : 0;
}

#define TREADLE_REDUCE(name, whole, start, ...)                                                              \
  template <std::integral T>                                                                                 \
  T __reduce_##name##_sync(unsigned mask, T value) {                                                         \
    meet(mask);                                                                                              \
    const auto fold = [&] {                                                                                  \
      return fold_lanes(mask, value, static_cast<T>(start), [](T a, T b, unsigned) { return __VA_ARGS__; }); \
    };                                                                                                       \
    return mask == whole_warp ? whole : fold();                                                              \
  }
TREADLE_REDUCE(add, subgroup::sum(value), 0, static_cast<unsigned>(a) + b)
TREADLE_REDUCE(min, subgroup::min(value), value, b < a ? b : a)
TREADLE_REDUCE(max, subgroup::max(value), value, a < b ? b : a)
TREADLE_REDUCE(and, fold(), value, a& b)
TREADLE_REDUCE(or, fold(), 0, a | b)
TREADLE_REDUCE(xor, fold(), 0, a ^ b)
#undef TREADLE_REDUCE

}  // namespace treadle::dialects::cuda
