// What kernels/intensity.cpp computes for element `i`. The host calls the same functions for its reference.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

namespace intensity {

using Input = std::span<const float>;

inline float scale(Input in, uint32_t i) { return 2 * in[i]; }

inline float smooth(Input in, uint32_t i) {
  const auto last = static_cast<uint32_t>(in.size()) - 1;
  float sum = 0;
  for (uint32_t tap = 0; tap < 9; ++tap) sum += in[std::min(i + tap, last)];
  return sum / 9;
}

inline float waves(Input in, uint32_t i) {
  const float x = in[i];
  return std::exp(-x * x) * std::sin(3 * x) + std::log(2 + std::cos(x));
}

inline float newton(Input in, uint32_t i) {
  const float square = 2 + in[i];
  float root = 1;
  for (int step = 0; step < 48; ++step) root = (root + square / root) / 2;
  return root;
}

inline float orbit(Input in, uint32_t i) {
  const float shift = in[i] / 8;
  float x = 0;
  for (int step = 0; step < 1000; ++step) x = x * x + shift;
  return x;
}

}  // namespace intensity
