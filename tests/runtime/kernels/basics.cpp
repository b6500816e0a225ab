// Small kernels that show what the runtime did with their arguments.
#include <treadle/kernel.hpp>

using treadle::thread_id;

TREADLE_KERNEL void add(std::span<const float> a, std::span<const float> b, std::span<float> out) {
  out[thread_id().x] = a[thread_id().x] + b[thread_id().x];
}

TREADLE_KERNEL void offset(std::span<const int> in, std::span<int> out, int amount) {
  out[thread_id().x] = in[thread_id().x] + amount;
}

TREADLE_KERNEL TREADLE_GROUP(256) void raise(std::span<int> values, uint32_t count) {
  if (thread_id().x < count) values[thread_id().x] += 1;
}

TREADLE_KERNEL void store(std::span<int> values, uint32_t index, int value) { values[index] = value; }

template <class T>
TREADLE_KERNEL void twice(std::span<T> values) {
  values[thread_id().x] = static_cast<T>(values[thread_id().x] + values[thread_id().x]);
}
TREADLE_INSTANTIATE(twice_f32, twice<float>);
TREADLE_INSTANTIATE(twice_f16, twice<treadle::f16>);
TREADLE_INSTANTIATE(twice_i8, twice<int8_t>);

TREADLE_KERNEL void twice_f64(std::span<double> values) { values[thread_id().x] *= 2; }

TREADLE_KERNEL void copy_2d(treadle::mdspan<const int, 2> in, treadle::mdspan<int, 2> out) {
  out(thread_id().y, thread_id().x) = in(thread_id().y, thread_id().x);
}

/// Each group adds the size of the launch to its own element.
TREADLE_KERNEL TREADLE_GROUP(1) void mark_groups(std::span<uint32_t> out) {
  auto id = treadle::group_id(), count = treadle::group_count();
  out[(id.z * count.y + id.y) * count.x + id.x] += count.x * count.y * count.z;
}

/// Reverses `values` through workgroup memory, in one group.
TREADLE_KERNEL TREADLE_GROUP(64) void reverse(std::span<int> values) {
  auto staged = treadle::dynamic_shared<int>();
  auto count = static_cast<uint32_t>(staged.size());
  for (uint32_t i = treadle::local_id().x; i < count; i += 64) staged[i] = values[i];
  treadle::barrier();
  for (uint32_t i = treadle::local_id().x; i < count; i += 64) values[i] = staged[count - 1 - i];
}

/// Steps a random number generator, which takes time that no optimiser can save.
TREADLE_KERNEL void churn(std::span<uint32_t> states, uint32_t steps) {
  uint32_t state = states[thread_id().x];
  for (uint32_t i = 0; i < steps; ++i) state = (state ^ state >> 15) * 747796405U + 1;
  states[thread_id().x] = state;
}

/// What `second` holds shows whether it is the memory that `first` is.
TREADLE_KERNEL void write_then_read(std::span<int> first, std::span<const int> second, std::span<int> seen) {
  first[1] = 42;
  seen[0] = second[0];
}

struct Mix {
  std::array<std::span<const int>, 10> inputs;
  int scale;
  std::span<const int, 2> bounds;
  std::span<int> out;
};

TREADLE_KERNEL void mix(Mix job, float bias) {
  int sum = 0;
  for (const auto& input : job.inputs) sum += input.empty() ? 0 : input[0];
  job.out[0] = sum * job.scale + job.bounds[0] + job.bounds[1] + static_cast<int>(bias);
}

TREADLE_KERNEL void sum_lanes(std::span<const treadle::vec<float, 4>> in, std::span<float> out) {
  out[0] = in[0][0] + in[0][1] + in[0][2] + in[0][3];
}
