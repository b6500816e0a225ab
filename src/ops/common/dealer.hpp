// Deals the positions of tensors to threads.
#pragma once

#include <treadle/ops/deal.hpp>

#include "ops/common/axes.hpp"
#include "ops/common/call.hpp"

namespace treadle::ops {

/// The most positions that one launch takes: few enough that their threads, and sums of positions, fit 32 bits.
inline constexpr int64_t launch_positions = int64_t{1} << 30;

/// The axis along which a thread's `slots` positions lie: the fastest that leaves neighbouring threads a long run of
/// neighbouring positions, or else the longest.
inline size_t dealt_axis(const Dims& shape, const DeviceInfo& device, uint32_t slots) {
  const bool cpu = device.features.has(Feature::cpu);
  int64_t inner = 1;
  for (size_t axis = shape.size(); axis-- > 0; inner *= shape[axis]) {
    // A CPU's lanes lie along the axis alone. A GPU's also cover those inside it, and 64 fill a cache line of halves.
    if (cpu ? 2 * shape[axis] >= device.limits.subgroup_width : inner * (shape[axis] / slots) >= 64) return axis;
  }
  return std::ranges::max_element(shape) - shape.begin();
}

/// Calls `launch(deal, threads)` for each launch that `axes` take, where a GPU's thread has `slots`.
template <size_t N, class Launch>
void deal(const Axes<N>& axes, const DeviceInfo& device, uint32_t slots, const Launch& launch) {
  const bool cpu = device.features.has(Feature::cpu);
  const int64_t lanes = cpu ? device.limits.subgroup_width : 1, chunk = cpu ? lanes * cpu_hand : 1;
  axes.for_each_piece(launch_positions / lanes, [&](const Axes<N>& piece) {
    const size_t axis = dealt_axis(piece.shape, device, slots);
    Deal<N> result{.axis = static_cast<uint32_t>(axis), .length = static_cast<uint32_t>(piece.shape[axis])};
    Axes<N + 1> starts{piece.shape};
    starts.shape[axis] = static_cast<int64_t>(parts(result.length, cpu ? chunk : slots));
    if (!cpu) result.step = starts.shape[axis];
    for (size_t k = 0; k < N; ++k) {
      result.strides[k] = piece.strides[k][axis] * result.step;
      starts.strides[k] = piece.strides[k];
      starts.strides[k][axis] *= chunk;
      starts.origins[k] = piece.origins[k];
    }
    for (size_t i = 0; i < piece.rank(); ++i) starts.strides[N].push_back(i == axis ? chunk : 0);
    result.walk = starts.merged().walk();
    result.hands = starts.shape.product();
    launch(result, result.hands * lanes);
  });
}

/// The largest power of two that divides each of `values`, up to `most`.
constexpr uint64_t common_power(uint64_t most, std::integral auto... values) {
  const uint64_t bits = (most | ... | static_cast<uint64_t>(values));
  return bits & -bits;
}

/// How many elements of `tensor`, number `k` of `axes`, can move as one aligned word of up to `most` elements.
template <size_t N>
uint64_t word_elements(const Axes<N>& axes, size_t k, const Tensor& tensor, uint64_t most) {
  if (axes.strides[k].back() != 1) return 1;
  return common_power(most, axes.shape.back(), axes.row_alignment(k),
                      tensor.elements().alignment() / size_of(tensor.type()));
}

/// The widest word that suits `device`, in bytes. A CPU's lanes move their words together, so 8 is as good as more.
inline uint32_t widest_word(const DeviceInfo& device) { return device.features.has(Feature::cpu) ? 8 : 16; }

/// `axes` with each `count` positions of the last axis taken as one. Offsets still count elements.
template <size_t N>
Axes<N> in_words(Axes<N> axes, uint64_t count) {
  const size_t last = axes.rank() - 1;
  axes.shape[last] /= static_cast<int64_t>(count);
  for (Dims& strides : axes.strides) strides[last] *= static_cast<int64_t>(count);
  return axes.merged();
}

/// Makes the offsets of tensor `k` count words of `count` elements, which divides them all.
template <size_t N>
void count_words(Axes<N>& axes, size_t k, uint64_t count) {
  axes.origins[k] /= static_cast<int64_t>(count);
  for (int64_t& stride : axes.strides[k]) stride /= static_cast<int64_t>(count);
}

/// Calls `record(target)`, where `target` is `output` or, if that lies over one of `inputs`, scratch memory that is
/// then copied to it. Does nothing for an output with no elements. Returns `output`.
template <class Record>
Tensor write_apart(const Call& call, const Tensor& output, std::span<const Tensor> inputs, const Record& record) {
  if (output.size() == 0) return output;
  const bool clashes = std::ranges::any_of(inputs, [&](const Tensor& input) { return Call::clashes(output, {input}); });
  const Tensor target = clashes ? call.scratch(output.type(), output.shape()) : output;
  record(target);
  if (clashes) call.copy(target, output);
  return output;
}

/// The memory of `tensor`, for a kernel that learns its type from an argument.
inline Buffer<std::byte> bytes_of(const Tensor& tensor) { return tensor.elements().as<std::byte>(); }

}  // namespace treadle::ops
