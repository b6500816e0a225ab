#include "runtime/programs.hpp"

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>

#include <treadle/error.hpp>

#include "runtime/lifetime.hpp"
#include "runtime/trace.hpp"

namespace treadle::detail {
namespace {

/// Sizes of dynamic workgroup memory are rounded up to this, so that nearby sizes share a pipeline.
constexpr uint32_t shared_step = 1024;

std::string subject(const KernelInfo& kernel, const SourceLine& line = {}) {
  const SourceLine& where = line.file.empty() ? kernel.where : line;
  return where.file + (where.line ? ":" + std::to_string(where.line) : "") + ": kernel " + kernel.name;
}

Unsupported lacking(const KernelInfo& kernel, const bundle::Requirement& requirement, const DeviceInfo& device) {
  std::string name(name_of(requirement.feature));
  return {subject(kernel, requirement.where), name, "a device with " + name, device.id + " (" + device.name + ")"};
}

/// The image to run, leaving out the first `skipped`, or why there is none.
std::variant<const bundle::Image*, Unsupported> search(const bundle::Kernel& kernel, const DeviceInfo& device,
                                                       size_t skipped = 0) {
  const KernelInfo& info = kernel.info;
  const Limits& limits = device.limits;
  auto missing = [&](const bundle::Requirement& requirement) { return !device.features.has(requirement.feature); };

  const bundle::Image *nearest = nullptr, *too_large = nullptr;
  ptrdiff_t fewest = PTRDIFF_MAX;
  for (const bundle::Image& image : std::span(kernel.images).subspan(skipped)) {
    if (!device.features.has(image.backend)) continue;
    ptrdiff_t count = std::ranges::count_if(image.requirements, missing);
    if (count == 0 && image.shared_bytes > limits.shared_bytes)
      too_large = &image;
    else if (count <= fewest)
      nearest = &image, fewest = count;
    if (fewest == 0) break;
  }

  if (fewest == 0) {
    for (size_t axis = 0; axis < 3; ++axis)
      if (info.group_size[axis] > limits.group_size[axis])
        return past_limit(info, "threads along a workgroup's axis", info.group_size[axis], limits.group_size[axis]);
    if (const uint64_t threads = threads_in_group(info); threads > limits.group_threads)
      return past_limit(info, "threads in a workgroup", threads, limits.group_threads);
    return nearest;
  }
  if (too_large) return past_limit(info, "bytes of workgroup memory", too_large->shared_bytes, limits.shared_bytes);
  const auto& requirements = nearest ? nearest->requirements : kernel.unmet;
  if (auto first = std::ranges::find_if(requirements, missing); first != requirements.end())
    return lacking(info, *first, device);
  if (skipped == 0 && !kernel.images.empty() && std::ranges::all_of(kernel.images, &bundle::Image::native))
    return lacking(info, {kernel.images[0].backend, info.where}, device);
  return Unsupported(subject(info), device.backend, "code compiled for " + device.backend, "none in its bundle");
}

}  // namespace

Unsupported past_limit(const KernelInfo& kernel, const char* what, uint64_t wanted, uint64_t limit) {
  return {subject(kernel), what, std::to_string(wanted), "at most " + std::to_string(limit)};
}

const bundle::Image& choose_image(const bundle::Kernel& kernel, const DeviceInfo& device) {
  auto found = search(kernel, device);
  if (auto* problem = std::get_if<Unsupported>(&found)) throw std::move(*problem);
  return *std::get<const bundle::Image*>(found);
}

bool can_run(const bundle::Kernel& kernel, const DeviceInfo& device) {
  return std::holds_alternative<const bundle::Image*>(search(kernel, device));
}

namespace {

abi::Header header_for(const KernelInfo& kernel, const Grid& grid, bool counts_groups) {
  abi::Header header{.dynamic_shared_bytes = static_cast<uint32_t>(grid.shared_bytes)};
  const uint64_t counts[] = {grid.x, grid.y, grid.z};
  for (size_t axis = 0; axis < 3; ++axis) {
    uint64_t count = counts[axis];
    if (static_cast<int64_t>(count) < 0)
      throw ShapeError(kernel.name, counts_groups ? "groups" : "threads",
                       "is negative: " + std::to_string(static_cast<int64_t>(count)));
    // Kernels number their threads in 32 bits, those that pad the last group included.
    uint32_t size = kernel.group_size[axis], limit = UINT32_MAX / size * (counts_groups ? 1 : size);
    if (count > limit)
      throw past_limit(kernel, counts_groups ? "groups along an axis" : "threads along an axis", count, limit);
    header.group_count[axis] = counts_groups ? count : (static_cast<uint32_t>(count) + (size - 1)) / size;
    if (!counts_groups && !kernel.whole_groups) header.trim[axis] = header.group_count[axis] * size - count;
  }
  return header;
}

}  // namespace

Grid settle_grid(const Arguments& arguments, Grid grid) {
  const KernelInfo& info = arguments.info();
  auto text = [](const std::array<uint32_t, 3>& size) {
    return std::to_string(size[0]) + "," + std::to_string(size[1]) + "," + std::to_string(size[2]);
  };
  constexpr const char* remedy =
      "; compile it with GROUP in treadle_add_kernels, --group or CompileOptions::group_size";
  bool stated = grid.group != std::array<uint32_t, 3>{};
  if (stated && grid.group != info.group_size)
    throw ShapeError(info.name, "group",
                     "is " + text(grid.group) + ", and the kernel was compiled for " + text(info.group_size) + remedy);
  if (!stated && info.group_guessed)
    throw ShapeError(info.name, "group",
                     std::string("has no size, and the kernel's code depends on it") + remedy + ", or confirm " +
                         text(info.group_size) + " by Grid::with_group");
  for (uint32_t offset : info.shared_sizes) {
    uint32_t bytes = 0;
    std::memcpy(&bytes, arguments.block().data() + offset, sizeof bytes);
    grid.shared_bytes += (size_t{bytes} + 127) / 128 * 128;
  }
  return grid;
}

abi::Header header_for_threads(const KernelInfo& kernel, const Grid& threads) {
  return header_for(kernel, threads, false);
}

abi::Header header_for_groups(const KernelInfo& kernel, const Grid& groups) { return header_for(kernel, groups, true); }

const Program& Programs::get(const Decoded& kernel, size_t shared_bytes) {
  uint32_t limit = device_.limits.shared_bytes, sized = 0;
  auto check_room = [&](const bundle::Image& image) {
    if (shared_bytes > limit - image.shared_bytes)
      throw past_limit(kernel.info, "bytes of workgroup memory", image.shared_bytes + shared_bytes, limit);
  };
  if (backend_.traits.sized_programs) sized = (shared_bytes + shared_step - 1) / shared_step * shared_step;

  std::unique_lock lock(mutex_);
  if (auto found = loaded_.find({&kernel, sized}); found != loaded_.end()) {
    check_room(found->second.program->image);
    return *found->second.program;
  }
  // A driver may take a good part of a second over this, during which other threads go on.
  lock.unlock();
  trace::Span span([&] { return trace::Label{"load " + kernel.info.name + " on " + device_.id}; });
  Loaded loaded{kernel.shared_from_this(), nullptr};
  for (const bundle::Image* image = &choose_image(kernel, device_); !loaded.program;) {
    check_room(*image);
    try {
      loaded.program = backend_.noting_loss(
          [&] { return backend_.load(kernel.info, *image, std::min(sized, limit - image->shared_bytes)); });
    } catch (const Unsupported&) {
      // Only the driver knows whether the user's own code, such as a cubin, suits the device.
      auto next = search(kernel, device_, image - kernel.images.data() + 1);
      if (!image->native || std::holds_alternative<Unsupported>(next)) throw;
      image = std::get<const bundle::Image*>(next);
    }
  }
  if (!backend_.traits.is_host) outlast_driver_state();
  lock.lock();
  return *loaded_.try_emplace({&kernel, sized}, std::move(loaded)).first->second.program;
}

const Decoded& Programs::kernel_of(const Program& program) {
  std::lock_guard lock(mutex_);
  return *std::ranges::find(loaded_, &program, [](const auto& entry) {
            return entry.second.program.get();
          })->second.kernel;
}

}  // namespace treadle::detail
