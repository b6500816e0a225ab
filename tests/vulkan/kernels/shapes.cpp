// Kernels whose SPIR-V is inspected, and never run.
#include <treadle/kernel.hpp>

using namespace treadle;

TREADLE_KERNEL TREADLE_GROUP(64) void through_workgroup_memory(std::span<const float> in, std::span<float> out) {
  TREADLE_SHARED float values[64];
  values[local_id().x] = in[thread_id().x];
  barrier();
  out[thread_id().x] = values[63 - local_id().x];
}

TREADLE_KERNEL TREADLE_GROUP(64) void read_then_written(std::span<const float> in, std::span<float> out) {
  const float value = in[63 - local_id().x] + 1;
  barrier();
  out[local_id().x] = value;
}

TREADLE_KERNEL TREADLE_GROUP(64) TREADLE_UNCHECKED void written_then_read(std::span<float> values, float first) {
  TREADLE_SHARED float shared[64];
  shared[local_id().x] = first;
  barrier();
  values[local_id().x] = shared[63 - local_id().x];
  barrier();
  values[64 + local_id().x] = values[63 - local_id().x];
}

TREADLE_KERNEL TREADLE_UNCHECKED void rolled(std::span<float> values) {
#pragma nounroll
  for (uint32_t i = 0; i < 8; ++i) values[i] *= 2;
}

TREADLE_KERNEL TREADLE_GROUP(64) void tiles(mdspan<const bf16, 2> a, mdspan<float, 2> c) {
  LeftTile<bf16> left;
  RightTile<bf16> right;
  SumTile<bf16> sum;
  load(left, a), load(right, a);
  mma(sum, left, right);
  store(sum, c);
}
