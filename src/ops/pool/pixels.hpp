// Deals the pixels of an output to threads.
#pragma once

#include <functional>

#include "ops/common/call.hpp"
#include "ops/pool/kernels/plan.hpp"

namespace treadle::pooling {

/// The types that the kernels take.
inline constexpr DType image_types[] = {DType::f32, DType::f16, DType::bf16, DType::i8, DType::u8};

/// A kernel for each of `image_types`.
using ImageKernels = std::array<AnyKernel, std::size(image_types)>;

/// Those that `TREADLE_FOR_IMAGE_TYPES` made.
#define TREADLE_IMAGE_KERNELS(name)                                                                        \
  ImageKernels {                                                                                           \
    kernels::name##_f32, kernels::name##_f16, kernels::name##_bf16, kernels::name##_i8, kernels::name##_u8 \
  }

/// The one for `x`.
inline AnyKernel kernel_for(const ImageKernels& kernels, const Tensor& x) {
  return kernels[std::ranges::find(image_types, x.type()) - std::begin(image_types)];
}

/// Calls `launch(pixels, threads)` for each launch that `y` takes. It and `x` are [batch, height, width, channels].
void deal(const ops::Call& call, const Tensor& x, const Tensor& y,
          const std::function<void(const Pixels&, uint64_t)>& launch);

}  // namespace treadle::pooling
