// The written corpus: what a kernel can take.
#include <array>

#include "differential/program.hpp"

/// Each store may change what the next load sees.
TREADLE_KERNEL void aliased(std::span<const uint32_t> in, std::span<uint32_t> first, std::span<uint32_t> second) {
  const uint32_t i = treadle::thread_id().x;
  for (uint32_t turn = 0; turn < 3 + i % 3; ++turn) {
    first[i] += in[i] + turn;
    second[i] ^= in[i] >> 3;
  }
}

TREADLE_KERNEL void forty_buffers(std::array<std::span<const uint32_t>, 39> in, std::span<uint32_t> out) {
  const uint32_t i = treadle::thread_id().x;
  for (const auto& buffer : in) out[i] = out[i] * 3 + buffer[i];
  out[i] += in[out[i] % in.size()].back();
}

struct Layer {
  std::span<const int16_t> weights;
  int8_t bias;
};

struct Network {
  bool negate;
  std::array<Layer, 2> layers;
  std::span<int64_t> out;
};

/// The host's calling convention would split and pack the small structs.
template <class Real>
TREADLE_KERNEL void nested(differential::Three three, const Network& network, differential::Six six, Real scale,
                           differential::Record record) {
  const uint32_t i = treadle::thread_id().x;
  const Layer& layer = network.layers[i % 2];
  const int64_t sum = layer.weights[i] * three.z + layer.bias * six.y + record.six.z + record.wide / 4;
  network.out[i] = (network.negate ? -sum : sum) + static_cast<int64_t>(scale * i);
}
TREADLE_INSTANTIATE(nested_f32, nested<float>);
TREADLE_INSTANTIATE(nested_f64, nested<double>);

TREADLE_KERNEL void sum_planes(treadle::mdspan<const uint32_t, 3> in, treadle::mdspan<uint32_t, 2> out) {
  const uint32_t i = treadle::thread_id().x, row = i / out.extent(1), column = i % out.extent(1);
  for (size_t plane = 0; plane < in.extent(0); ++plane) out(row, column) += in(plane, row, column);
}
