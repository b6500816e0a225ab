// Plain C++, which the kernel runs in float and the host, to check it, in double.
#pragma once

#include <cmath>
#include <span>

/// A point mass.
struct alignas(16) Body {
  float x, y, z, mass;
};

/// The strength of the gravity of `bodies` at `here`.
template <class Real>
Real pull(Body here, std::span<const Body> bodies) {
  constexpr Real softening = 0.01F;
  Real x = 0, y = 0, z = 0;
  for (const Body& other : bodies) {
    Real dx = other.x - here.x, dy = other.y - here.y, dz = other.z - here.z;
    Real squared = dx * dx + dy * dy + dz * dz + softening;
    Real scale = other.mass / (squared * std::sqrt(squared));
    x += dx * scale;
    y += dy * scale;
    z += dz * scale;
  }
  return std::sqrt(x * x + y * y + z * z);
}
