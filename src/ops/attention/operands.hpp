// Checks the arguments that the operations of `Attention` share, and describes them to the kernels.
#pragma once

#include <treadle/attention.hpp>

#include "ops/attention/kernels/plan.hpp"
#include "ops/common/call.hpp"

namespace treadle::attention {

/// What the kernels call the type of `tensor`, which may be absent.
Element element_of(const Tensor& tensor);

/// `tensor` with axes of one in front, to make four. Throws `ShapeError` unless it has from two to four.
Tensor with_four_axes(const ops::Call& call, const char* argument, const Tensor& tensor);

/// The layout of a tensor of four axes, or zeros if it is absent. An axis of one has no stride, and so is broadcast.
Strides layout_of(const Tensor& tensor);

/// Whether each row is contiguous, and starts and ends at a multiple of `bytes`.
bool has_aligned_rows(const Tensor& tensor, int64_t bytes);

/// Whole numbers as a kernel takes them: a description, a buffer of words and perhaps a `Param`.
struct Numbers {
  Integers integers{};
  AnyBuffer words;
  std::optional<Param<int32_t>> param;

  /// Sets an `int32_t` parameter to the `Param`, and a span to the words.
  void bind(Arguments& arguments, size_t value, size_t span) const;
  /// Whether they are known now, and the same for every sequence.
  bool constant() const { return !param && integers.words == 0; }
};

/// One number for each of `batch` sequences.
Numbers numbers_of(const ops::Call& call, const char* argument, const Counts& counts, int64_t batch);

/// A matrix of i32 or i64, broadcast to `batch` x `columns`.
Numbers numbers_of(const ops::Call& call, const char* argument, const Tensor& matrix, int64_t batch, int64_t columns);

/// Keys and values that are checked against each other, and have four axes.
struct Cache {
  Tensor keys, values;
  Paging paging{};
  AnyBuffer page_table;
};

/// A cache for `batch` sequences of `type`, which errors call `key_name` and `value_name`.
Cache cache_of(const ops::Call& call, const char* key_name, const Tensor& keys, const char* value_name,
               const Tensor& values, const Tensor& page_table, DType type, int64_t batch);

/// New keys and values that are checked against their cache, have four axes and lie clear of it.
struct Tokens {
  Tensor keys, values;
};

/// The tokens of `batch` sequences. Also checks that the cache can be written.
Tokens tokens_of(const ops::Call& call, const char* key_name, const Tensor& keys, const char* value_name,
                 const Tensor& values, const Cache& cache, int64_t batch);

/// Records the copy of `tokens` into `cache`, from `positions` on.
void append(const ops::Call& call, const Tokens& tokens, const Cache& cache, const Numbers& positions);

}  // namespace treadle::attention
