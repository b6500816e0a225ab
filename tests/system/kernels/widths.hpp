// A type that the kernel and the host share.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

struct Wide {
  char letter;
  std::array<int64_t, 2> pair;
  size_t count;
};
