#include <treadle/kernel.hpp>

#include "bounds/patterns.hpp"

template <patterns::Pattern Which, class Index>
TREADLE_KERNEL void walk(std::span<const uint32_t> in, std::span<uint32_t> out, patterns::Walk numbers) {
  patterns::run<Which, Index>(in, out, numbers, treadle::thread_id().x,
                              [](auto& array, auto) -> auto& { return array; });
}

TREADLE_INSTANTIATE(walks, patterns::for_all([]<patterns::Pattern Which, class Index> { return &walk<Which, Index>; }));
