#include <treadle/kernel.hpp>

#include "shared.hpp"

TREADLE_KERNEL void areas(std::span<const shapes::Box> boxes, const shapes::Totals& totals) {
  auto i = treadle::thread_id().x;
  totals.values[totals.first + i] = boxes[i].area();
}
