// Writes new keys and values into their caches.
#include "ops/attention/kernels/tensors.hpp"

using namespace treadle;
using namespace treadle::attention;

/// A thread for each unit of each token of each head (x), and each sequence (y). `position` is added to the plan's.
TREADLE_KERNEL TREADLE_UNCHECKED void treadle_attention_append(
    const AppendPlan& plan, int32_t position, std::span<const int32_t> positions, std::span<const int32_t> page_table,
    std::span<const std::byte> keys, std::span<const std::byte> values, std::span<std::byte> key_cache,
    std::span<std::byte> value_cache) {
  const uint32_t batch = thread_id().y;
  const auto [row, unit] = plan.units.divide(thread_id().x);
  const auto [head, token] = plan.tokens.divide(row);
  const int64_t first = integer_at(plan.positions, positions.data(), batch) + position;
  const uint32_t starts = plan.paging.capacity - plan.tokens.divisor + 1;
  check_index(static_cast<uint64_t>(first) < starts, "position", batch, first, starts);
  const uint32_t key = first + token;
  if (plan.paging.table.words != 0)
    check_page(plan.paging, page_table.data(), batch, plan.paging.page_size.quotient(key));
  const Place place = place_of(plan.paging, page_table.data(), batch, key);

  const auto copy = [&](const std::byte* from, const Strides& given, std::byte* to, const Strides& cache,
                        uint32_t index) {
    const bool whole = plan.unit == sizeof(Piece);
    from += given.at(batch, head, token) + index * (whole ? int64_t{sizeof(Piece)} : given.column);
    to += place.in(cache, head) + index * (whole ? int64_t{sizeof(Piece)} : cache.column);
    if (whole)
      as<Piece>(to) = as<Piece>(from);
    else if (plan.unit == sizeof(uint32_t))
      as<uint32_t>(to) = as<uint32_t>(from);
    else
      as<uint16_t>(to) = as<uint16_t>(from);
  };
  if (unit < plan.key_units)
    copy(keys.data(), plan.keys, key_cache.data(), plan.key_cache, unit);
  else
    copy(values.data(), plan.values, value_cache.data(), plan.value_cache, unit - plan.key_units);
}
