// What PTX and cubins share: the CUDA driver takes them as they are, and they say little about their parameters.
#pragma once

#include "compiler/frontend/frontend.hpp"

namespace treadle::compiler {

/// What a file says of one of its kernels.
struct NativeKernel {
  std::string symbol;
  uint32_t line = 0;
  std::vector<TypeInfo> parameters;
  /// The one size that its workgroup may have, and the most threads in it.
  std::optional<std::array<uint32_t, 3>> group_size;
  uint64_t most_threads = UINT64_MAX;
};

/// A parameter of `size` bytes and no known type. One of eight may be a buffer, or a number.
TypeInfo native_parameter(uint32_t size);

/// The kernels of `source`, which is code for `architecture`, such as "sm_90a".
Program native_program(const Source& source, const Options& options, const std::string& architecture,
                       const std::vector<NativeKernel>& kernels);

}  // namespace treadle::compiler
