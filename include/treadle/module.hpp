// Compiled kernels, and handles to them.
#pragma once

#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <treadle/reflection.hpp>

namespace treadle {

namespace detail {
struct Contents;
struct Decoded;
struct OwnedModule;
}  // namespace detail

/// How many threads, or workgroups, to run along each axis: `n` or `{width, height}`.
struct Grid {
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  constexpr Grid(X x, Y y = 1, Z z = 1)
      : x(static_cast<uint64_t>(x)), y(static_cast<uint64_t>(y)), z(static_cast<uint64_t>(z)) {}

  /// The same grid, with `bytes` of workgroup memory for `dynamic_shared`.
  constexpr Grid with_shared(size_t bytes) const {
    Grid grid = *this;
    grid.shared_bytes = bytes;
    return grid;
  }
  /// The same grid, for a kernel whose workgroup must have this size: the `block` of CUDA's `<<<grid, block>>>`.
  constexpr Grid with_group(uint32_t width, uint32_t height = 1, uint32_t depth = 1) const {
    Grid grid = *this;
    grid.group = {width, height, depth};
    return grid;
  }
  friend constexpr bool operator==(const Grid&, const Grid&) = default;

  uint64_t x, y, z;
  size_t shared_bytes = 0;
  /// Zeros if not stated.
  std::array<uint32_t, 3> group{};
};

class AnyKernel;

/// The kernels of one bundle. Each is decoded when first used.
class Module {
 public:
  /// Over bytes that last as long as the program, as `treadle_add_kernels` embeds them. Errors name `origin`.
  constexpr Module(std::string_view bytes, std::string_view origin) : bytes_(bytes), origin_(origin) {}
  /// Copies share the kernels.
  Module(const Module& other) noexcept;
  Module& operator=(const Module& other) noexcept;

  /// Reads a `.treadle` file. Throws `CompileError` if it is missing, damaged or of a newer version.
  static Module load(const std::string& path);
  /// The same from a bundle's bytes.
  static Module from_bytes(std::string bytes, std::string origin);

  /// Every kernel. A handle is valid while the module, or a copy of it, lives.
  std::vector<AnyKernel> kernels() const&;
  std::vector<AnyKernel> kernels() const&& = delete;
  /// The kernel called `name`, or a null handle.
  AnyKernel find(std::string_view name) const&;
  AnyKernel find(std::string_view name) const&& = delete;
  /// The kernel called `name` or, with no name, the only one. Throws `CompileError`, listing those that there are.
  AnyKernel kernel(std::string_view name = {}) const&;
  AnyKernel kernel(std::string_view name = {}) const&& = delete;

  /// For the code that embeds a module: frees its decoded kernels as the library that holds it is unloaded.
  void unload() const;

 private:
  friend AnyKernel;
  detail::Contents& contents() const;

  std::string_view bytes_, origin_;
  mutable std::atomic<detail::Contents*> contents_ = nullptr;
  std::shared_ptr<detail::OwnedModule> owned_;
};

/// A handle to a kernel of any signature.
class AnyKernel {
 public:
  /// A null handle, whose use throws `Error`.
  constexpr AnyKernel() = default;
  constexpr AnyKernel(const Module& module, uint32_t index) : module_(&module), index_(index) {}

  constexpr explicit operator bool() const { return index_ != null; }
  /// The kernel's name, parameters and workgroup size.
  const KernelInfo& info() const;
  /// The workgroups that cover `threads`.
  Grid groups_for(Grid threads) const;
  /// The kernel's code, as the runtime knows it.
  const detail::Decoded& decoded() const;

 private:
  static constexpr uint32_t null = UINT32_MAX;
  const Module* module_ = nullptr;
  uint32_t index_ = null;
};

/// A handle to a kernel whose parameters the host gives as `Args`.
template <class... Args>
class Kernel : public AnyKernel {
 public:
  using AnyKernel::AnyKernel;
};

}  // namespace treadle
