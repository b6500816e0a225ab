// Attention that never stores its scores, with caches of keys and values and the rotary embedding.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <treadle/family.hpp>
#include <treadle/param.hpp>

namespace treadle {

/// A whole number for each sequence of a batch: `constant`, plus `param` or an element of `tensor`. Those two are read
/// at each submission, so a decoding step is recorded once.
struct Counts {
  Counts(std::integral auto value) : constant(static_cast<int64_t>(value)) {}
  Counts(const Param<int32_t>& value) : param(value) {}
  /// Of i32 or i64, with one element or one for each sequence.
  Counts(Tensor values) : tensor(std::move(values)) {}
  template <Number T>
  Counts(const Buffer<T>& values) : tensor(values) {}

  /// Each number raised by `more`.
  friend Counts operator+(Counts counts, int64_t more) { return counts.constant += more, counts; }

  int64_t constant = 0;
  std::optional<Param<int32_t>> param;
  Tensor tensor;
};

/// The options of `Attention::attend`.
struct AttentionOptions {
  /// What the products of queries and keys are multiplied by; by default one over the root of the head size.
  std::optional<float> scale;
  /// Broadcast to [batch, heads, queries, keys]. Of bool, true where a query may see a key; or of f32 or the queries'
  /// type, added to the scores.
  Tensor mask;
  /// Whether a query sees no key past its own position.
  bool causal = false;
  /// The first query's position among the keys; by default the sequence's keys minus its queries.
  std::optional<Counts> causal_offset;
  /// A query sees only keys that are at most this many positions before its own, and at most this many after it.
  std::optional<int64_t> window_before, window_after;
  /// Unless zero, each score becomes `soft_cap * tanh(score / soft_cap)` before it is masked.
  float soft_cap = 0;
  /// How many keys each sequence has; by default all that there is room for. The rest may hold anything.
  std::optional<Counts> key_lengths;
  /// [batch, pages] of i32 or i64: the pages that hold each sequence's keys, in order. The keys and values are then
  /// [pages in all, key heads, page size, head size].
  Tensor page_table;
  /// [batch, key heads, tokens, head size]: each sequence's last keys and values, which are first appended.
  Tensor new_keys, new_values;
  /// Forces one of `Attention::variants`.
  std::string variant;
};

/// The options of `Attention::append`.
struct AppendOptions {
  /// Where each sequence's first new key goes.
  Counts position = 0;
  /// As in `AttentionOptions`.
  Tensor page_table;
};

/// The options of `Attention::rotate`.
struct RotaryOptions {
  /// The position of each sequence's first token.
  Counts position = 0;
  /// Broadcast to [batch, tokens], of i32 or i64: each token's position, which is added to `position`.
  Tensor position_ids;
  /// Tables of f32 or the input's type: [positions, size / 2], or [batch, tokens, size / 2], which needs no positions.
  Tensor cos, sin;
  /// With no tables, pair `i` turns by `position * base ^ (-2 i / size)`.
  double base = 10000;
  /// How many of a head's first elements turn; zero means all.
  int64_t size = 0;
  /// Whether a pair is two neighbours, and not an element from each half.
  bool interleaved = false;
};

/// Tensors are [batch, heads, length, head size], of f32, f16 or bf16. Leading axes of one may be left out.
class Attention : public Family {
 public:
  using Family::Family;

  /// `softmax(scale * queries * keys^T + mask) * values`, with zeros for a query that sees no key. Successive query
  /// heads share a key head, if there are fewer of those. Heads have up to 256 elements.
  Tensor attend(Commands& commands, const AttentionOptions& options, const Tensor& queries, const Tensor& keys,
                const Tensor& values, const Tensor& out = {}) const;

  /// Writes `keys` and `values` into their caches.
  void append(Commands& commands, const AppendOptions& options, const Tensor& keys, const Tensor& values,
              const Tensor& key_cache, const Tensor& value_cache) const;

  /// The rotary embedding: turns pairs of elements by angles that depend on the token's position. `out` may be `x`.
  Tensor rotate(Commands& commands, const RotaryOptions& options, const Tensor& x, const Tensor& out = {}) const;

  /// The variants of `attend` that this device has for heads of that type and size.
  std::vector<std::string> variants(DType type, int64_t head_size) const;
};

}  // namespace treadle
