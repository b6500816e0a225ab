#include "ops/attention/operands.hpp"

#include "ops/common/broadcast.hpp"

namespace treadle::attention {
namespace {

constexpr DType integer_types[] = {DType::i32, DType::i64};

int64_t stride_of(const Tensor& tensor, int64_t axis) { return tensor.extent(axis) > 1 ? tensor.stride(axis) : 0; }

}  // namespace

Element element_of(const Tensor& tensor) {
  if (!tensor) return Element::none;
  switch (tensor.type()) {
    case DType::f32: return Element::f32;
    case DType::f16: return Element::f16;
    case DType::bf16: return Element::bf16;
    default: return Element::boolean;
  }
}

Tensor with_four_axes(const ops::Call& call, const char* argument, const Tensor& tensor) {
  call.require(tensor.rank() >= 2 && tensor.rank() <= 4, argument, "has {} axes, but must have from 2 to 4",
               tensor.rank());
  return tensor.rank() == 4 ? tensor : tensor.broadcast_to(ops::led_by_ones(tensor.shape(), 4));
}

Strides layout_of(const Tensor& tensor) {
  if (!tensor) return {};
  const auto bytes = static_cast<int64_t>(size_of(tensor.type()));
  return {tensor.origin() * bytes, stride_of(tensor, 0) * bytes, stride_of(tensor, 1) * bytes,
          stride_of(tensor, 2) * bytes, (tensor.extent(3) > 1 ? tensor.stride(3) : 1) * bytes};
}

bool has_aligned_rows(const Tensor& tensor, int64_t bytes) {
  const Strides layout = layout_of(tensor);
  return tensor.elements().empty() ||
         (layout.column == static_cast<int64_t>(size_of(tensor.type())) &&
          (layout.origin | layout.batch | layout.head | layout.row | tensor.extent(3) * layout.column |
           static_cast<int64_t>(tensor.elements().alignment())) %
                  bytes ==
              0);
}

void Numbers::bind(Arguments& arguments, size_t value, size_t span) const {
  if (param) arguments.set(value, *param);
  if (!words.empty()) arguments.set(span, words);
}

Numbers numbers_of(const ops::Call& call, const char* argument, const Counts& counts, int64_t batch) {
  Numbers numbers;
  if (const Tensor& given = counts.tensor) {
    call.require(given.rank() <= 1, argument, "has {} axes, but must have one or none", given.rank());
    numbers = numbers_of(call, argument, given.reshaped({given.size(), 1}), batch, 1);
  }
  numbers.integers.constant = counts.constant;
  numbers.param = counts.param;
  return numbers;
}

Numbers numbers_of(const ops::Call& call, const char* argument, const Tensor& matrix, int64_t batch, int64_t columns) {
  call.input(argument, matrix, integer_types);
  const Tensor all = ops::broadcast(call, argument, matrix, {batch, columns});
  call.limit("bytes of lengths, positions or pages", all.elements().size_bytes(), INT32_MAX);
  const auto words = static_cast<int32_t>(size_of(all.type()) / sizeof(int32_t));
  return {{.words = static_cast<uint32_t>(words),
           .origin = static_cast<uint32_t>(all.origin() * words),
           .batch_stride = static_cast<int32_t>(stride_of(all, 0) * words),
           .stride = static_cast<int32_t>(stride_of(all, 1) * words)},
          all.elements()};
}

Cache cache_of(const ops::Call& call, const char* key_name, const Tensor& keys, const char* value_name,
               const Tensor& values, const Tensor& page_table, DType type, int64_t batch) {
  call.input(key_name, keys, {&type, 1});
  call.input(value_name, values, {&type, 1});
  Cache cache{with_four_axes(call, key_name, keys), with_four_axes(call, value_name, values)};
  if (cache.keys.shape().part(0, 3) != cache.values.shape().part(0, 3))
    call.require(false, value_name, "has shape {}, which differs from {} of {} before the last axis",
                 values.shape().text(), keys.shape().text(), key_name);
  const int64_t pages = cache.keys.extent(0);
  int64_t capacity = cache.keys.extent(2);
  call.limit("keys", capacity, max_length);
  if (page_table) {
    call.require(page_table.rank() == 2, "page_table", "has {} axes, but must have 2", page_table.rank());
    call.limit("pages", std::max(pages, page_table.extent(1)), max_length);
    const Numbers table = numbers_of(call, "page_table", page_table, batch, page_table.extent(1));
    cache.paging = {table.integers, ops::Divider::by(capacity), static_cast<uint32_t>(pages)};
    cache.page_table = table.words;
    capacity *= page_table.extent(1);
    call.require(pages != 0 || capacity == 0, key_name, "has no pages for page_table to name");
    call.limit("keys", capacity, max_length);
  } else {
    call.require(pages == batch || pages == 1, key_name, "has {} sequences, but must have {} or 1", pages, batch);
  }
  cache.paging.capacity = static_cast<int32_t>(capacity);
  return cache;
}

Tokens tokens_of(const ops::Call& call, const char* key_name, const Tensor& keys, const char* value_name,
                 const Tensor& values, const Cache& cache, int64_t batch) {
  call.input(key_name, keys);
  const int64_t count = with_four_axes(call, key_name, keys).extent(2);
  const auto check = [&](const char* name, const Tensor& given, const char* cache_name, const Tensor& into) {
    call.input(name, given);
    Tensor tokens = with_four_axes(call, name, given);
    call.input(name, tokens, into.type(), {batch, into.extent(1), count, into.extent(3)});
    call.output(cache_name, into, into.type(), into.shape());
    call.require(cache.paging.table.words != 0 || into.extent(0) == batch, cache_name,
                 "has one sequence, but {} are to be written", batch);
    return ops::Call::clashes(tokens, {cache.keys, cache.values}) ? call.copied(tokens) : tokens;
  };
  call.require(count <= cache.paging.capacity, key_name, "has {} tokens, but the cache has room for {}", count,
               cache.paging.capacity);
  return {check(key_name, keys, "key_cache", cache.keys), check(value_name, values, "value_cache", cache.values)};
}

}  // namespace treadle::attention
