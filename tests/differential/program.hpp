// The frame of a differential test's program: the memory that each thread owns, and the kernels that hand it over.
#pragma once

#include <treadle/kernel.hpp>

#include "differential/record.hpp"

namespace differential {

/// One thread's view of the buffers. It may read all of `input`, and owns `cell_count` elements of those after it.
struct Cells {
  uint32_t thread;
  const uint32_t* input;
  uint32_t *a, *b;
  uint8_t* bytes;
  int16_t* halves;
  uint64_t* wide;
  Record* records;
  /// Compared to five digits; all else must match exactly.
  float* reals;
  /// Cell `i` of these is at `i * thread_count`, so that neighbouring threads own neighbouring elements.
  uint32_t* column;
  uint8_t* byte_column;

  /// This thread's `i`th random word.
  uint32_t word(uint32_t i) const { return input[(thread * cell_count + i) % input_count]; }
};

/// A program's body.
using Body = void(Cells);

#define DIFFERENTIAL_KERNEL(name, attributes)                                                                         \
  template <Body* body>                                                                                               \
  TREADLE_KERNEL attributes void name(std::span<const uint32_t> input, std::span<uint32_t> a, std::span<uint32_t> b,  \
                                      std::span<uint8_t> bytes, std::span<int16_t> halves, std::span<uint64_t> wide,  \
                                      std::span<Record> records, std::span<float> reals, std::span<uint32_t> columns, \
                                      std::span<uint8_t> byte_columns) {                                              \
    const uint32_t thread = treadle::thread_id().x, first = thread * cell_count;                                      \
    body({thread, input.data(), &a[first], &b[first], &bytes[first], &halves[first], &wide[first], &records[first],   \
          &reals[first], &columns[thread], &byte_columns[thread]});                                                   \
  }
DIFFERENTIAL_KERNEL(plain, )
DIFFERENTIAL_KERNEL(unchecked, TREADLE_UNCHECKED)
DIFFERENTIAL_KERNEL(grouped, TREADLE_GROUP(group_size))
#undef DIFFERENTIAL_KERNEL

/// Any of those kernels, as the host calls it.
using HostKernel = decltype(&plain<nullptr>);

}  // namespace differential
