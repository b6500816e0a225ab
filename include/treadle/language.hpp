// The languages that kernels may be written in.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace treadle {

/// A form that kernels arrive in.
enum class Language : uint8_t {
  Auto,    ///< decided by the file's extension, or else by its content
  Cpp,     ///< C++ with treadle/kernel.hpp
  Hlsl,    ///< a compute shader
  Glsl,    ///< a compute shader, for Vulkan
  Spirv,   ///< a compute shader's binary, for Vulkan
  Cuda,    ///< `__global__` functions
  Hip,     ///< `__global__` functions
  OpenCl,  ///< OpenCL C
  Msl,     ///< the Metal Shading Language
  Llvm,    ///< LLVM bitcode, or its text
  Bundle,  ///< what `treadle compile` writes
  Ptx,     ///< on the CUDA back end alone
  Cubin,   ///< on the CUDA back end alone
  Wgsl,    ///< on the WebGPU back end alone
  Sycl,    ///< recognised, and refused
  Dxil,    ///< recognised, and refused
};

/// Each language's name for `--language`, indexed by its value.
inline constexpr std::string_view language_names[] = {"auto",  "cpp",    "hlsl", "glsl", "spirv",  "cuda",
                                                      "hip",   "opencl", "msl",  "llvm", "bundle", "ptx",
                                                      "cubin", "wgsl",   "sycl", "dxil"};

/// The language's name, such as "hlsl".
constexpr std::string_view name_of(Language language) { return language_names[static_cast<uint8_t>(language)]; }

/// The language called `name`, if there is one.
constexpr std::optional<Language> language_named(std::string_view name) {
  for (size_t i = 0; i < std::size(language_names); ++i)
    if (language_names[i] == name) return static_cast<Language>(i);
  return std::nullopt;
}

}  // namespace treadle
