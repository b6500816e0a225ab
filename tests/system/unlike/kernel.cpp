#include <treadle/kernel.hpp>

#include "types.hpp"

TREADLE_KERNEL void unlike(Letter letter, Flags flags, std::span<Count> counts) {
  counts[0].value = letter.code + flags.high;
}
