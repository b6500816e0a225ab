// The kernels that sort and select, each for words of 32 and of 64 bits.
#include "ops/sort/kernels/merge.hpp"
#include "ops/sort/kernels/radix.hpp"
#include "ops/sort/kernels/select.hpp"
#include "ops/sort/kernels/sieve.hpp"

#define TREADLE_FOR_WORDS(name, kernel, ...)                                                             \
  TREADLE_INSTANTIATE(name, std::array{&treadle::ops::sort::kernel<uint32_t __VA_OPT__(, ) __VA_ARGS__>, \
                                       &treadle::ops::sort::kernel<uint64_t __VA_OPT__(, ) __VA_ARGS__>})
TREADLE_FOR_WORDS(treadle_sort_merge, merge);
TREADLE_FOR_WORDS(treadle_sort_reorder, reorder);
TREADLE_FOR_WORDS(treadle_sort_count, count);
TREADLE_FOR_WORDS(treadle_sort_scatter_wide, scatter, true);
TREADLE_FOR_WORDS(treadle_sort_scatter_narrow, scatter, false);
TREADLE_FOR_WORDS(treadle_sort_count_serially, count_serially);
TREADLE_FOR_WORDS(treadle_sort_scatter_serially, scatter_serially);
TREADLE_FOR_WORDS(treadle_sort_sift, sift);
TREADLE_FOR_WORDS(treadle_sort_bests, bests);
TREADLE_FOR_WORDS(treadle_sort_select, select);
