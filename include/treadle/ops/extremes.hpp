// The lesser and the greater of two floats, which are NaN if either is. For kernels only.
#pragma once

#include <cmath>

namespace treadle::ops {

inline float least(float x, float y) { return ((x < y) | std::isnan(x)) ? x : y; }
inline float greatest(float x, float y) { return ((x > y) | std::isnan(x)) ? x : y; }

}  // namespace treadle::ops
