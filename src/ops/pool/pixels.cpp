#include "ops/pool/pixels.hpp"

#include "ops/common/dealer.hpp"
#include "ops/common/words.hpp"

namespace treadle::pooling {
namespace {

constexpr size_t column_axis = 2, channel_axis = 3;

/// Whether each pixel's channels are whole, aligned vectors of `size`.
bool has_vectors(const Tensor& pixels, uint32_t size) {
  return ops::word_elements(ops::Axes<1>::of(pixels), 0, pixels, size) == size;
}

Spread spread_for(const DeviceInfo& device, const Tensor& x, const Tensor& y) {
  const uint32_t size = bundle_size(size_of(x.type()));
  if (!device.features.has(Feature::cpu) && has_vectors(x, size) && has_vectors(y, size)) return Spread::vectors;
  // A few channels, such as a photo's three, would leave most of a CPU's lanes idle.
  const bool enough =
      2 * y.extent(channel_axis) >= std::min<int64_t>(device.limits.subgroup_width, y.extent(column_axis));
  const bool adjacent = std::abs(x.stride(channel_axis)) < std::abs(x.stride(column_axis));
  return adjacent && enough ? Spread::channels : Spread::columns;
}

}  // namespace

void deal(const ops::Call& call, const Tensor& x, const Tensor& y,
          const std::function<void(const Pixels&, uint64_t)>& launch) {
  call.limit("channels", y.extent(channel_axis), INT32_MAX);
  Pixels pixels{.columns = static_cast<uint32_t>(y.extent(column_axis)),
                .channels = static_cast<uint32_t>(y.extent(channel_axis)),
                .spread = spread_for(call.device(), x, y),
                .row_stride = x.stride(1),
                .column_stride = x.stride(column_axis),
                .channel_stride = x.stride(channel_axis),
                .out_column_stride = y.stride(column_axis),
                .out_channel_stride = y.stride(channel_axis)};
  ops::Axes<5> axes{y.shape(),
                    {y.strides(), Dims{x.stride(0), 0, 0, pixels.channel_stride}, Dims{0, 1, 0, 0}, Dims{0, 0, 1, 0},
                     Dims{0, 0, 0, 1}},
                    {y.origin(), x.origin()}};
  const bool cpu = call.device().features.has(Feature::cpu);
  const int64_t lanes = cpu ? call.device().limits.subgroup_width : 1;
  axes.coarsen(channel_axis, bundle_size(size_of(x.type())));
  axes.coarsen(pixels.spread == Spread::columns ? column_axis : channel_axis, lanes);
  if (cpu && pixels.spread != Spread::columns) axes.coarsen(channel_axis, cpu_bundles);
  axes.sorted().merged().for_each_piece(ops::launch_positions / lanes, [&](const ops::Axes<5>& piece) {
    pixels.walk = piece.walk();
    pixels.count = piece.shape.product();
    launch(pixels, pixels.count * lanes);
  });
}

}  // namespace treadle::pooling
