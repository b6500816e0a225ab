// What differs between one system or processor and another.
#include <treadle/kernel.hpp>

#include "widths.hpp"

struct Mirrored {
  long value;
};

TREADLE_KERNEL void widths(Wide wide, Mirrored mirrored, treadle::vec<uint64_t, 2> lanes, std::span<int64_t> out) {
  out[0] = wide.letter;  // NOLINT(bugprone-signed-char-misuse): its sign is what is tested
  out[1] = wide.pair[1] + static_cast<int64_t>(wide.count);
  out[2] = mirrored.value;
  out[3] = static_cast<int64_t>(lanes.y);
}
