// The activations that the library's operations can fuse.
#pragma once

#include <cstdint>

namespace treadle {

/// A function applied to each result. `gelu` is the exact form, and `gelu_tanh` its usual approximation.
enum class Activation : uint32_t { none, relu, gelu, gelu_tanh, silu, sigmoid };

}  // namespace treadle
