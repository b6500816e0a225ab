#include <treadle/kernel.hpp>

#include "nbody.hpp"

// Each thread sums the pull of every body on its own.
TREADLE_KERNEL void nbody(std::span<const Body> bodies, std::span<float> strength) {
  auto i = treadle::thread_id().x;
  strength[i] = pull<float>(bodies[i], bodies);
}
