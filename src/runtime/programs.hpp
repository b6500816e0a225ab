// Which form of a kernel a device runs, loaded on first use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include <treadle/arguments.hpp>
#include <treadle/module.hpp>

#include "runtime/backend.hpp"
#include "runtime/decoded.hpp"

namespace treadle::detail {

/// The best image that the device can run. Throws `Unsupported`, with the line that needs what it lacks.
const bundle::Image& choose_image(const bundle::Kernel& kernel, const DeviceInfo& device);

/// Whether `choose_image` finds one.
bool can_run(const bundle::Kernel& kernel, const DeviceInfo& device);

/// `grid` with the workgroup memory that the arguments ask for. Throws `ShapeError` unless its group suits the kernel.
Grid settle_grid(const Arguments& arguments, Grid grid);

/// The header for a launch of `threads`, or a dispatch of `groups`. Throws `Unsupported` past 2^32 threads on an axis.
abi::Header header_for_threads(const KernelInfo& kernel, const Grid& threads);
abi::Header header_for_groups(const KernelInfo& kernel, const Grid& groups);

/// The kernels that one device has loaded. They stay until it closes.
class Programs {
 public:
  Programs(Backend& backend, const DeviceInfo& device, std::mutex& mutex)
      : backend_(backend), device_(device), mutex_(mutex) {}

  /// The kernel, ready for launches with `shared_bytes` of dynamic workgroup memory. Throws `Unsupported` before it
  /// loads anything.
  const Program& get(const Decoded& kernel, size_t shared_bytes);
  /// The kernel that one of them is a form of.
  const Decoded& kernel_of(const Program& program);

 private:
  struct Loaded {
    std::shared_ptr<const Decoded> kernel;
    std::unique_ptr<Program> program;
  };

  Backend& backend_;
  const DeviceInfo& device_;
  std::mutex& mutex_;
  std::map<std::pair<const Decoded*, uint32_t>, Loaded> loaded_;
};

}  // namespace treadle::detail
