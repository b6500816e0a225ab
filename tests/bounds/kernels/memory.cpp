// A bad access to each kind of memory, and by each kind of instruction.
#include <treadle/kernel.hpp>

using treadle::barrier, treadle::local_id, treadle::thread_id;

TREADLE_KERNEL void copy(std::span<const int> in, std::span<int> out) { out[thread_id().x] = in[thread_id().x]; }

TREADLE_KERNEL void search(std::span<const int> haystack, int needle, std::span<int> out) {
  int i = 0;
  while (haystack[i] != needle) ++i;
  out[0] = i;
}

/// One thread strays in round `bad_round`, and the others go on through the barriers without it.
TREADLE_KERNEL TREADLE_GROUP(64) void rotate(std::span<int> values, int rounds, int bad_round) {
  TREADLE_SHARED int ring[4][16];
  auto own = local_id().x;
  int value = values[own];
  for (int round = 0; round < rounds; ++round) {
    ring[own / 16][own % 16] = value;
    barrier();
    auto next = round == bad_round && own == 63 ? 64 : (own + 1) % 64;
    value = ring[next / 16][next % 16];
    barrier();
  }
  values[own] = value;
}

/// Every thread searches in step, so the one way out of a search that fails is the check.
TREADLE_KERNEL TREADLE_GROUP(32) void search_together(std::span<const int> haystack, int needle, std::span<int> out) {
  int i = 0;
  for (; haystack[i] != needle; ++i) barrier();
  out[local_id().x] = i;
}

TREADLE_KERNEL TREADLE_GROUP(8) void reverse(std::span<int> values) {
  std::span<int> staged = treadle::dynamic_shared<int>();
  staged[local_id().x] = values[local_id().x];
  barrier();
  values[local_id().x] = staged[7 - local_id().x];
}

TREADLE_KERNEL void count(std::span<const int> keys, std::span<int> counts) {
  std::atomic_ref(counts[keys[thread_id().x]]).fetch_add(1);
}

TREADLE_KERNEL void claim(std::span<int> owners, int index) {
  int nobody = 0;
  std::atomic_ref(owners[index]).compare_exchange_strong(nobody, 1);
}

struct Particle {
  float x, y, z;
};

struct Scene {
  std::span<Particle> particles;
  std::span<const int> spare;
};

TREADLE_KERNEL void lift(Scene scene, int index) { scene.particles[index].z += 1; }

/// Reads four bytes at once.
TREADLE_KERNEL void word_at(std::span<const uint8_t> bytes, uint32_t word, std::span<uint32_t> out) {
  out[0] = reinterpret_cast<const uint32_t*>(bytes.data())[word];
}

TREADLE_KERNEL void either(std::span<const int> left, std::span<const int> right, int index, std::span<int> out) {
  out[thread_id().x] = (thread_id().x == 0 ? left : right)[index];
}

TREADLE_KERNEL void pixel(treadle::mdspan<const int, 2> image, int y, int x, std::span<int> out) {
  out[0] = image(y, x);
}

TREADLE_KERNEL void look_up(std::array<int, 5> before, const std::array<int, 6>& table, const std::array<int, 7>& after,
                            int index, std::span<int> out) {
  out[0] = table[index];
  out[1] = after[index + 1];
  out[2] = before[index / 2 + index % 2 * 4];
}

/// Unrolling makes the bad index a constant.
TREADLE_KERNEL void one_too_many(std::span<int> values) {
  int squares[4];
  for (int i = 0; i <= 4; ++i) squares[i] = values[0] * i;
  values[0] = squares[1] + squares[3];
}

/// The read needs no memory, since it follows the write.
TREADLE_KERNEL void pass_through(int index, std::span<int> out) {
  int slots[4];
  slots[index] = 7;
  out[0] = slots[index];
}

TREADLE_KERNEL void total(std::span<const int> values, uint32_t extra, std::span<int> out) {
  int sum = 0;
  for (int value : std::span(values.data(), values.size() + extra)) sum += value;
  out[0] = sum;
}

TREADLE_KERNEL void mark(std::span<uint8_t> bytes, uint32_t start, uint32_t step, uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) bytes[start + i * step] = i + 1;
}

TREADLE_KERNEL TREADLE_UNCHECKED void peek(std::span<const int> in, std::span<int> out) { out[0] = in[in.size()]; }
