// What `Int8Gemm` borrows from `Quantize`.
#pragma once

#include "ops/common/call.hpp"

namespace treadle::int8 {

/// The types of the integers that are multiplied.
inline constexpr DType byte_types[] = {DType::u8, DType::i8};

/// `reals` as a dense tensor of f32, or no tensor if it is left out.
Tensor widened(const ops::Call& call, const Tensor& reals);

/// A tensor's memory, as the kernels take elements of any type.
inline Buffer<uint8_t> bytes_of(const Tensor& tensor) { return tensor.elements().as<uint8_t>(); }

}  // namespace treadle::int8
