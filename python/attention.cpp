// Attention, its caches and the rotary embedding.
#include <treadle/attention.hpp>

#include "core/operation.hpp"

namespace treadle::python {
namespace {

using Given = std::variant<int64_t, Param<int32_t>, Tensor>;

Counts counts(const Given& given) {
  return std::visit([](const auto& value) { return Counts(value); }, given);
}

std::optional<Counts> counts(const std::optional<Given>& given) {
  return given ? std::optional(counts(*given)) : std::nullopt;
}

const Registration attention_operations([] {
  define(
      "attention(q, k, v, mask=None, causal=False, scale=None, *, causal_offset=None, window=(None, None), "
      "soft_cap=0.0, "
      "key_lengths=None, page_table=None, new_keys=None, new_values=None)",
      "softmax(scale * q @ k.mT + mask) @ v over [batch, heads, length, head size], without storing the scores.",
      [](const Attention& family, Commands& commands, const Tensor& q, const Writable& k, const Writable& v,
         const Tensor& mask, bool causal, std::optional<float> scale, const std::optional<Given>& causal_offset,
         const std::array<std::optional<int64_t>, 2>& window, float soft_cap, const std::optional<Given>& key_lengths,
         const Tensor& page_table, const Tensor& new_keys, const Tensor& new_values, const Variant& variant,
         const Out& out) {
        const bool appends = new_keys || new_values;
        return family.attend(commands,
                             {scale, mask, causal, counts(causal_offset), window[0], window[1], soft_cap,
                              counts(key_lengths), page_table, new_keys, new_values, variant},
                             q, k.tensor(appends), v.tensor(appends), out);
      });
  define_variants("attention(dtype, head_size)",
                  [](const Attention& family, DType type, int64_t size) { return family.variants(type, size); });
  define("append_cache(keys, values, key_cache, value_cache, *, position=0, page_table=None)",
         "Writes keys and values into their caches, from each sequence's position on.",
         [](const Attention& family, Commands& commands, const Tensor& keys, const Tensor& values,
            const Writable& key_cache, const Writable& value_cache, const Given& position, const Tensor& page_table) {
           family.append(commands, {counts(position), page_table}, keys, values, key_cache.tensor(true),
                         value_cache.tensor(true));
         });
  define(
      "rotary_embedding(x, cos=None, sin=None, *, position=0, position_ids=None, base=10000.0, size=0, "
      "interleaved=False)",
      "Turns pairs of each head's elements by angles that depend on the token's position.",
      [](const Attention& family, Commands& commands, const Tensor& x, const Tensor& cos, const Tensor& sin,
         const Given& position, const Tensor& position_ids, double base, int64_t size, bool interleaved,
         const Out& out) {
        return family.rotate(commands, {counts(position), position_ids, cos, sin, base, size, interleaved}, x, out);
      });
});

}  // namespace
}  // namespace treadle::python
