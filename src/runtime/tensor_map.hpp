// Descriptors for the bulk tensor copies of CUDA devices with compute capability 9.0 and later.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include <treadle/buffer.hpp>
#include <treadle/reflection.hpp>

namespace treadle::detail {

/// A tiled tensor in device memory. Axis 0 is the contiguous one; loads outside the extents give zeros.
struct TensorLayout {
  DType dtype = DType::f16;
  /// In elements; one to five axes.
  std::span<const uint64_t> extents;
  /// In bytes, for each axis but the first; multiples of 16.
  std::span<const uint64_t> strides;
  /// The extents of one copy, each up to 256.
  std::span<const uint32_t> box;
  /// The width of the swizzle in workgroup memory: 0, 32, 64 or 128.
  uint32_t swizzle_bytes = 0;
  /// How much the L2 cache fetches at once: 0, 64, 128 or 256.
  uint32_t promotion_bytes = 128;
  /// For a map of windows, whose `box` is the channels and the number of windows in one copy. Along each axis but the
  /// first and the last, the windows' corners lie `steps` apart, from `lower` to under the extent plus `upper`.
  std::span<const int> lower{}, upper{};
  std::span<const uint32_t> steps{};
};

/// A CUtensorMap, which a kernel takes among its arguments at a multiple of 64 bytes.
using TensorMap = std::array<uint64_t, 16>;

/// Describes the tensor that starts at `buffer`, aligned to 16. A launch that takes the result must also bind the
/// buffer or declare it with `Arguments::uses`. Throws `Unsupported` on other back ends, and `Error` for a bad layout.
TensorMap encode_tensor_map(const AnyBuffer& buffer, const TensorLayout& layout);

}  // namespace treadle::detail
