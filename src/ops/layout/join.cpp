#include "ops/layout/join.hpp"

#include <ranges>

#include "concats.treadle.hpp"
#include "ops/common/kernels/copy_plan.hpp"
#include "ops/common/words.hpp"

namespace treadle::ops {
namespace {

/// One launch for a few dense parts. `out` is their slice of a dense tensor, whose rows are `pitch` bytes apart.
void join_at_once(const Call& call, size_t axis, std::span<const Tensor> few, const Tensor& out, uint64_t pitch) {
  const auto row_bytes = [&](const Tensor& part) { return part.shape().part(axis).product() * size_of(part.type()); };
  uint64_t word = common_power(widest_word(call.device()), pitch, out.elements().alignment());
  for (const Tensor& part : few) word = common_power(word, row_bytes(part), part.elements().alignment());

  Joining plan{.word_bytes = static_cast<uint32_t>(word),
               .count = static_cast<uint32_t>(out.size() * size_of(out.type()) / word),
               .width = Divider::by(row_bytes(out) / word),
               .pitch = static_cast<uint32_t>(pitch / word)};
  std::array<Buffer<std::byte>, joined_parts> sources;
  for (uint32_t i = 0, end = 0; i < joined_parts; plan.ends[i++] = end)
    if (i < few.size()) sources[i] = bytes_of(few[i]), end += row_bytes(few[i]) / word;
  call.commands().dispatch(kernels::treadle_join, parts(plan.count, join_threads * copy_slots), plan, sources[0],
                           sources[1], sources[2], sources[3], bytes_of(out));
}

}  // namespace

void join(const Call& call, size_t axis, std::span<const Tensor> parts, const Tensor& out) {
  // Words are counted in 32 bits.
  const bool may_join = call.device().features.has(Feature::cuda) && out.is_dense() && out.size() <= INT32_MAX;
  const auto along = static_cast<int64_t>(axis);
  int64_t first = 0;
  for (size_t done = 0; done < parts.size();) {
    size_t count = 0;
    int64_t extent = 0;
    for (const Tensor& part : parts.subspan(done) | std::views::take(joined_parts)) {
      if (!may_join || !part.is_dense() || part.size() == 0) break;
      ++count, extent += part.extent(along);
    }
    if (count > 1) {
      join_at_once(call, axis, parts.subspan(done, count), out.slice(along, first, extent),
                   out.shape().part(axis).product() * size_of(out.type()));
    } else {
      count = 1, extent = parts[done].extent(along);
      call.copy(parts[done], out.slice(along, first, extent));
    }
    done += count, first += extent;
  }
}

}  // namespace treadle::ops
