// How the attention kernels reach their tensors: elements of any type, whole numbers, and the pages of a cache.
#pragma once

#include <algorithm>
#include <cstddef>

#include <treadle/kernel/check_index.hpp>
#include <treadle/ops/each.hpp>
#include <treadle/ops/vectors.hpp>

#include "ops/attention/kernels/plan.hpp"

namespace treadle::attention {

using ops::each;

/// The sixteen bytes that a GPU's thread moves at once.
using Piece = vec<uint32_t, 4>;

/// Calls `visit` with a value of the floating-point type.
void with_type(Element type, auto visit) {
  if (type == Element::f32) return visit(float{});
  type == Element::f16 ? visit(f16{}) : visit(bf16{});
}

/// The `T` at an address that is aligned for it.
template <class T>
const T& as(const std::byte* address) {
  return *reinterpret_cast<const T*>(address);
}
template <class T>
T& as(std::byte* address) {
  return *reinterpret_cast<T*>(address);
}

/// `N` floats from elements of `type` that start at number `column` of an aligned row.
template <size_t N>
vec<float, N> load_floats(Element type, const std::byte* row, uint32_t column) {
  vec<float, N> values;
  with_type(type, [&]<class T>(T) { values = vec_cast<float>(as<vec<T, N>>(row + column * sizeof(T))); });
  return values;
}

/// Rounds and writes them. `Known` is their type, if the kernel has only one.
template <size_t N, class Known = void>
void store_floats(Element type, std::byte* row, uint32_t column, const vec<float, N>& values) {
  const auto store = [&]<class T>(T) { as<vec<T, N>>(row + column * sizeof(T)) = vec_cast<T>(values); };
  if constexpr (std::is_void_v<Known>)
    with_type(type, store);
  else
    store(Known{});
}

/// The number for place `index` of sequence `batch`.
inline int64_t integer_at(const Integers& integers, const int32_t* words, uint32_t batch, uint32_t index = 0) {
  if (integers.words == 0) return integers.constant;
  const int32_t* first =
      words + (integers.origin + int64_t{batch} * integers.batch_stride + int64_t{index} * integers.stride);
  const int64_t value = integers.words == 1 ? first[0] : int64_t{first[1]} << 32 | static_cast<uint32_t>(first[0]);
  return static_cast<int64_t>(static_cast<uint64_t>(integers.constant) + value);
}

/// A key's place in a cache: along its first axis, and along its third.
struct Place {
  uint32_t page, row;
  bool exists = true;

  int64_t in(const Strides& layout, uint32_t head) const { return layout.at(page, head, row); }
};

/// Where key number `key` of a sequence lies. The first page stands in for one that does not exist.
inline Place place_of(const Paging& paging, const int32_t* page_table, uint32_t batch, uint32_t key) {
  if (paging.table.words == 0) return {batch, key};
  const auto [index, row] = paging.page_size.divide(key);
  const int64_t page = integer_at(paging.table, page_table, batch, index);
  const bool exists = static_cast<uint64_t>(page) < paging.pages;
  return {exists ? static_cast<uint32_t>(page) : 0, row, exists};
}

/// Ends the thread, and makes the wait throw, unless page number `index` of a sequence exists.
inline void check_page(const Paging& paging, const int32_t* page_table, uint32_t batch, uint32_t index) {
  const int64_t page = integer_at(paging.table, page_table, batch, index);
  check_index(static_cast<uint64_t>(page) < paging.pages, "page_table",
              batch * paging.page_size.quotient(paging.capacity) + index, page, paging.pages);
}

}  // namespace treadle::attention
