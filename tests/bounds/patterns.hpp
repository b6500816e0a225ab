// Ways of indexing, run both as kernels and on the host, where every access is traced. Each access has its own line.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace patterns {

/// The numbers that a trial draws.
struct Walk {
  int64_t start, step, count;
};

enum class Pattern : uint8_t {
  single,
  neighbours,
  counted,
  two_streams,
  nested,
  conditional,
  gather,
  gathers,
  arms,
  arrays,
  end
};

inline constexpr uint32_t threads = 40;

/// `wrap(array, name)` gives something to index in the array's place.
template <Pattern Which, class Index>
void run(const auto& in, const auto& out, const Walk& walk, uint32_t thread, auto wrap) {
  const auto start = static_cast<Index>(walk.start), step = static_cast<Index>(walk.step);
  const auto count = static_cast<Index>(walk.count), own = static_cast<Index>(thread);
  uint32_t sum = 0;
  if constexpr (Which == Pattern::single) {
    sum = in[start + own * step];
  } else if constexpr (Which == Pattern::neighbours) {
    sum += in[start + own];
    sum += in[start + own - 2] * 3;
    sum += in[start + own + 3] * 5;
    sum += in[start + own + 1] * 7;
    sum += in[start + own + step] * 11;
  } else if constexpr (Which == Pattern::counted) {
    for (Index k = 0; k < count; ++k) sum = sum * 3 + in[start + own + k * step];
  } else if constexpr (Which == Pattern::two_streams) {
    for (Index k = count; k > 0; --k) {
      sum += in[start + k];
      sum += in[start + k - 3] * 3;
      sum += in[own + k * step] * 5;
      sum += in[start + own] * 7;
    }
  } else if constexpr (Which == Pattern::nested) {
    for (Index row = 0; row < count; ++row)
      for (Index column = row; column < own / 4; ++column) sum = sum * 3 + in[start + row * step + column];
  } else if constexpr (Which == Pattern::conditional) {
    for (Index k = 0; k < count; ++k) {
      if ((k + own) % 3 == 0) sum += in[start + k * step];
      if (k * own > 200) break;
      sum += own < step ? in[start - own] : 1;
      sum += k < step ? in[start + own + k] : 3;
    }
  } else if constexpr (Which == Pattern::gather) {
    auto first = static_cast<Index>(in[own] % 8);
    auto second = static_cast<Index>(in[start + first * step] % 8);
    sum = in[start + second + count];
  } else if constexpr (Which == Pattern::gathers) {
    for (Index k = 0; k < count; ++k) {
      const Index at = start + static_cast<Index>(in[k] % 8) * step;
      sum += in[at];
      sum += in[at + 2] * 3;
      const auto next = static_cast<Index>(in[at + 1] % 8);
      sum += in[own + next] * 5;
    }
  } else if constexpr (Which == Pattern::arms) {
    if (own % 2 == 0)
      sum = in[start + own];
    else
      sum = in[own * step + count];
    if (own % 4 == 3) {
      out[own] = sum + 1;
      return;
    }
  } else {
    static constexpr std::array<uint16_t, 24> table{2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61};
    uint32_t local[20] = {};
    wrap(local, "local")[own / 4 + step] = thread + 1;
    sum += wrap(table, "table")[count + own % 4];
    for (Index k = 0; k < count; ++k) sum = sum * 3 + wrap(local, "local")[k];
  }
  out[own] = sum;
}

/// What `make.operator()<Which, Index>()` gives for each pattern, with each kind of index.
constexpr auto for_all(auto make) {
  return [=]<size_t... I>(std::index_sequence<I...>) {
    return std::array{make.template operator()<Pattern{I}, int32_t>()...,
                      make.template operator()<Pattern{I}, uint32_t>()...,
                      make.template operator()<Pattern{I}, uint64_t>()...};
  }(std::make_index_sequence<static_cast<size_t>(Pattern::end)>());
}

}  // namespace patterns
