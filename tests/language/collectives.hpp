// A kernel that applies every reduction and scan, for devices and for the host's emulation of other subgroup widths.
#pragma once

#include <treadle/kernel.hpp>

namespace language {

/// Leaves a partly filled subgroup at every width from 8 up.
inline constexpr uint32_t collective_threads = 100;

/// Sum, minimum, maximum, scan and exclusive scan, over the subgroup and then over the group.
inline constexpr uint32_t collective_count = 10;

/// How many places and turns `meet` tells apart.
inline constexpr uint32_t meeting_count = 28;

template <class T>
TREADLE_KERNEL TREADLE_GROUP(collective_threads) void collect(std::span<const T> in, std::span<const uint8_t> stays,
                                                              std::span<T> out, std::span<uint32_t> width) {
  namespace subgroup = treadle::subgroup;
  namespace group = treadle::group;
  const uint32_t i = treadle::thread_id().x;
  if (i == 0) width[0] = subgroup::size();
  if (stays[i] == 0) return;
  const T x = in[i];
  const T results[] = {
      subgroup::sum(x), subgroup::min(x), subgroup::max(x), subgroup::scan(x), subgroup::exclusive_scan(x),
      group::sum(x),    group::min(x),    group::max(x),    group::scan(x),    group::exclusive_scan(x)};
  for (uint32_t k = 0; k < collective_count; ++k) out[i * collective_count + k] = results[k];
}

}  // namespace language
