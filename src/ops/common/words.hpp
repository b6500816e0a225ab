// Moving several elements of a tensor as one word, whatever their type.
#pragma once

#include <treadle/device_info.hpp>

#include "ops/common/axes.hpp"

namespace treadle::ops {

/// The memory of `tensor`, for a kernel that learns its type from an argument.
inline Buffer<std::byte> bytes_of(const Tensor& tensor) { return tensor.elements().as<std::byte>(); }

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
  axes.coarsen(axes.rank() - 1, static_cast<int64_t>(count));
  return axes.merged();
}

/// Makes the offsets of tensor `k` count words of `count` elements, which divides them all.
template <size_t N>
void count_words(Axes<N>& axes, size_t k, uint64_t count) {
  axes.origins[k] /= static_cast<int64_t>(count);
  for (int64_t& stride : axes.strides[k]) stride /= static_cast<int64_t>(count);
}

}  // namespace treadle::ops
