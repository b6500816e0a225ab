#include "cluster/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include <treadle/device.hpp>

namespace treadle::remote {
namespace {

constexpr std::string_view gpu_size_prefix = "gpu_mib:";
/// Ray counts in ten-thousandths.
constexpr size_t whole_gpu = 10'000;

size_t amount_of(const Resources& node, const std::string& name) {
  const auto found = node.find(name);
  return found == node.end() ? 0 : static_cast<size_t>(found->second);
}

/// The bytes of each of a node's GPUs, or 0 if it does not say.
size_t gpu_size(const Resources& node) {
  size_t mebibytes = 0;
  for (const auto& [name, amount] : node)
    if (name.starts_with(gpu_size_prefix))
      std::from_chars(name.data() + gpu_size_prefix.size(), name.data() + name.size(), mebibytes);
  return mebibytes << 20;
}

/// Workers that could each have `resources`.
struct Room {
  Resources resources;
  size_t workers = 0;
};

// A worker takes the share of a GPU that it needs of its memory, so Ray's count of free GPU is one of free memory.
Room room_on_gpus(const Resources& node, const WorkerOptions& options) {
  const size_t gpus = amount_of(node, "GPU"), size = gpu_size(node);
  if (!options.memory || size == 0) return {{{"GPU", 1}}, gpus};
  if (*options.memory > size) return {};
  // Ray fills one GPU before the next, so one worker for each GPU means all of it.
  const size_t share = options.count ? (*options.memory * whole_gpu + size - 1) / size : whole_gpu;
  return {{{"GPU", static_cast<double>(share) / whole_gpu}, {gpu_size_resource(size), 1.0 / whole_gpu}},
          gpus * (whole_gpu / share)};
}

Room room_on_cores(const Resources& node, const WorkerOptions& options) {
  Room room{{{"CPU", static_cast<double>(options.cores)}}, amount_of(node, "CPU") / options.cores};
  if (options.memory) {
    room.resources["memory"] = static_cast<double>(*options.memory);
    room.workers = std::min(room.workers, amount_of(node, "memory") / *options.memory);
  }
  return room;
}

}  // namespace

std::string gpu_size_resource(size_t bytes) { return fmt::format("{}{}", gpu_size_prefix, bytes >> 20); }

std::vector<Resources> place_workers(std::vector<Resources> nodes, const WorkerOptions& options) {
  // The smallest GPUs that will do go first, which leaves the large ones for those that need them.
  std::ranges::stable_sort(nodes, {}, gpu_size);
  std::vector<Resources> workers;
  const auto fill = [&](auto room_on) {
    for (const Resources& node : nodes) {
      const Room room = room_on(node, options);
      const size_t wanted = options.count.value_or(SIZE_MAX) - workers.size();
      workers.insert(workers.end(), std::min(room.workers, wanted), room.resources);
    }
  };
  if (options.backend != "cpu") fill(room_on_gpus);
  if (options.backend == "cpu" || (options.backend.empty() && (options.count || workers.empty()))) fill(room_on_cores);
  if (workers.size() >= options.count.value_or(1)) return workers;

  const std::string cores = fmt::format("{} core{}", options.cores, options.cores == 1 ? "" : "s");
  const std::string each = options.backend.empty() ? "a GPU or " + cores : options.backend == "cpu" ? cores : "a GPU";
  throw Unsupported("the pool", "workers",
                    fmt::format("room for {}, each with {}{}", options.count.value_or(1), each,
                                options.memory ? fmt::format(" and {} bytes", *options.memory) : ""),
                    fmt::format("room for {}", workers.size()));
}

std::vector<DeviceInfo> local_gpus(const std::string& backend) {
  if (backend.empty()) {
    for (const char* each : {"cuda", "vulkan", "webgpu", "opencl"})
      if (auto found = local_gpus(each); !found.empty()) return found;
    return {};
  }
  std::vector<DeviceInfo> found = Device::list(backend);
  std::erase_if(found, [](const DeviceInfo& info) { return !info.usable || info.kind > DeviceKind::integrated; });
  return found;
}

}  // namespace treadle::remote
