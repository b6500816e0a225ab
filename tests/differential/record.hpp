// The sizes and types that the differential tests' programs share with the host.
#pragma once

#include <cstdint>

namespace differential {

/// Groups are not a multiple of any subgroup width but 8 and under.
inline constexpr uint32_t group_size = 40, group_count = 2, thread_count = group_size * group_count;
inline constexpr uint32_t cell_count = 8, input_count = 512;

/// Copied as an i24.
struct Three {
  uint8_t x, y, z;
};

/// Copied as an i48.
struct Six {
  int16_t x, y, z;
};

/// Has no padding, so that it can be compared bytewise.
struct Record {
  int64_t wide;
  uint32_t word;
  Three three;
  int8_t tiny;
  Six six;
  uint16_t half;
};

}  // namespace differential
