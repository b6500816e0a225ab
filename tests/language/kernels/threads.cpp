#include <treadle/kernel.hpp>

using namespace treadle;

namespace {

/// Three numbers under 1000, in decimal digits.
uint32_t pack(Index3 index) { return index.x + 1000 * index.y + 1000000 * index.z; }

void write_position(std::span<uint32_t> out) {
  const Index3 id = thread_id(), count = thread_count();
  uint32_t* results = &out[6 * (id.x + count.x * (id.y + count.y * id.z))];
  for (const Index3 index : {id, count, local_id(), group_id(), group_size(), group_count()}) *results++ += pack(index);
}

}  // namespace

TREADLE_KERNEL void exact_positions(std::span<uint32_t> out) { write_position(out); }

TREADLE_KERNEL TREADLE_GROUP(3, 5, 2) void grouped_positions(std::span<uint32_t> out) { write_position(out); }

TREADLE_KERNEL void stride_through(std::span<uint32_t> values) {
  for (size_t i = thread_id().x; i < values.size(); i += thread_count().x) values[i] += i;
}

/// A tree sum whose threads return as soon as they have nothing left to add.
TREADLE_KERNEL TREADLE_GROUP(128) void sum_and_leave(std::span<const uint32_t> in, std::span<uint32_t> sums) {
  TREADLE_SHARED uint32_t partial[128];
  const uint32_t local = local_id().x;
  partial[local] = thread_id().x < in.size() ? in[thread_id().x] : 0;
  for (uint32_t half = 64; half > 0; half /= 2) {
    if (local >= half) return;
    barrier();
    partial[local] += partial[local + half];
  }
  sums[group_id().x] = partial[0];
}

/// Turns each group's values round, a step at a time, until the one at the front is a multiple of seven.
TREADLE_KERNEL TREADLE_GROUP(50) void turn_until_seventh(std::span<uint32_t> values) {
  TREADLE_SHARED uint32_t rings[2][50];
  uint32_t *from = rings[0], *to = rings[1];
  const uint32_t local = local_id().x;
  from[local] = values[thread_id().x];
  barrier();
  while (from[0] % 7 != 0) {
    to[local] = from[(local + 1) % 50];
    std::swap(from, to);
    barrier();
  }
  values[thread_id().x] = from[local];
}

/// Writes words and reads them back, in reverse, as bytes.
TREADLE_KERNEL TREADLE_GROUP(32) void reverse_through_dynamic(std::span<uint8_t> out) {
  TREADLE_SHARED uint8_t offset;
  const std::span words = dynamic_shared<uint32_t>();
  const std::span bytes = dynamic_shared<uint8_t>();
  if (local_id().x == 0) offset = group_id().x;
  for (uint32_t i = local_id().x; i < words.size(); i += 32) words[i] = 0x03020100 + 0x04040404 * (i % 64);
  barrier();
  for (uint32_t i = local_id().x; i < bytes.size(); i += 32)
    out[group_id().x * bytes.size() + i] = bytes[bytes.size() - 1 - i] + offset;
}
