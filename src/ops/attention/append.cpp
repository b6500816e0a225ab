// Checks and records the appending of keys and values to their caches.
#include "attention_append.treadle.hpp"
#include "ops/attention/operands.hpp"

namespace treadle {

void attention::append(const ops::Call& call, const Tokens& tokens, const Cache& cache, const Numbers& positions) {
  const auto element = static_cast<uint32_t>(size_of(tokens.keys.type()));
  const auto aligned = [](const Tensor& tensor) { return has_aligned_rows(tensor, 16); };
  const uint32_t unit =
      aligned(tokens.keys) && aligned(tokens.values) && aligned(cache.keys) && aligned(cache.values) ? 16 : element;
  const uint64_t key_units = tokens.keys.extent(3) * element / unit;
  const uint64_t units = key_units + tokens.values.extent(3) * element / unit;
  const uint64_t threads = units * tokens.keys.extent(1) * tokens.keys.extent(2);
  if (threads == 0 || tokens.keys.extent(0) == 0) return;
  call.limit("new elements in a sequence", threads, UINT32_MAX);
  const AppendPlan plan{layout_of(tokens.keys),
                        layout_of(tokens.values),
                        layout_of(cache.keys),
                        layout_of(cache.values),
                        cache.paging,
                        positions.integers,
                        unit,
                        static_cast<uint32_t>(key_units),
                        ops::Divider::by(units),
                        ops::Divider::by(tokens.keys.extent(2))};
  Arguments arguments(AnyKernel(kernels::treadle_attention_append), plan, int32_t{0}, AnyBuffer(), cache.page_table,
                      tokens.keys.elements(), tokens.values.elements(), cache.keys.elements(), cache.values.elements());
  positions.bind(arguments, 1, 2);
  call.commands().launch(arguments, {threads, tokens.keys.extent(0)});
}

void Attention::append(Commands& commands, const AppendOptions& options, const Tensor& keys, const Tensor& values,
                       const Tensor& key_cache, const Tensor& value_cache) const {
  using namespace attention;
  const ops::Call call("append", *this, commands);
  call.input("keys", keys, ops::float_types);
  const int64_t batch = with_four_axes(call, "keys", keys).extent(0);
  const Cache cache =
      cache_of(call, "key_cache", key_cache, "value_cache", value_cache, options.page_table, keys.type(), batch);
  const Tokens tokens = tokens_of(call, "keys", keys, "values", values, cache, batch);
  const Numbers positions = numbers_of(call, "position", options.position, batch);
  const int64_t first = options.position.constant, last = cache.paging.capacity - tokens.keys.extent(2);
  call.require(!positions.constant() || (first >= 0 && first <= last), "position", "is {}, but must be from 0 to {}",
               first, last);
  attention::append(call, tokens, cache, positions);
}

}  // namespace treadle
