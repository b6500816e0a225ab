#include "runtime/discovery.hpp"

#include <algorithm>
#include <map>

#include <treadle/device.hpp>
#include <treadle/error.hpp>

#include "runtime/lifetime.hpp"
#include "runtime/queue.hpp"
#include "runtime/system.hpp"
#include "runtime/trace.hpp"

namespace treadle {
namespace detail {
namespace {

struct KnownBackend {
  std::string_view name;
  std::vector<Candidate> (*discover)();
  bool has_driver;
};

/// Where two back ends reach the same card, the earlier is the faster.
constexpr KnownBackend backends[] = {{"cpu", discover_cpu, false},
                                     {"cuda", discover_cuda, true},
                                     {"vulkan", discover_vulkan, true},
                                     {"webgpu", discover_webgpu, true},
                                     {"opencl", discover_opencl, true}};

/// Null in a program that has none.
std::map<std::string, Candidate, std::less<>>* stand_ins = nullptr;

Unsupported no_device(std::string_view name, const std::string& expected, const std::string& actual) {
  return {"opening \"" + std::string(name) + "\"", "a device", expected, actual};
}

const KnownBackend& backend_named(std::string_view name) {
  auto found = std::ranges::find(backends, name.substr(0, name.find(':')), &KnownBackend::name);
  if (found != std::end(backends)) return *found;
  std::string names;
  for (const KnownBackend& backend : backends) names.append(names.empty() ? "" : ", ").append(backend.name);
  throw no_device(name, "one of " + names, "no back end of that name");
}

std::vector<Candidate> devices_of(const KnownBackend& backend) {
  std::string name(backend.name);
  std::vector<Candidate> found;
  try {
    if (backend.has_driver) start_using_drivers();
    found = backend.discover();
    if (found.empty()) throw Error("the driver has no devices");
  } catch (const Error& error) {
    return {{{.id = name, .backend = name, .usable = false, .skipped = error.what()}}};
  }
  for (size_t index = 0; index < found.size(); ++index) {
    DeviceInfo& info = found[index].info;
    info.backend = name;
    info.id = backend.has_driver ? name + ":" + std::to_string(index) : name;
    if (info.usable && info.kind == DeviceKind::software)
      info.skipped = "a software adapter: the CPU back end is faster";
  }
  return found;
}

Candidate default_device() {
  std::vector<Candidate> all;
  for (const KnownBackend& backend : backends) {
    std::ranges::move(devices_of(backend), std::back_inserter(all));
    if (best_of(all)->info.kind == DeviceKind::discrete) break;  // nothing beats it, so start no more drivers
  }
  return *best_of(all);
}

std::shared_ptr<Queue> open_queue(Candidate candidate, Features without) {
  // Switching off what the device lacks anyway gives the same device.
  without = without & candidate.info.features;
  std::string id = candidate.info.id;
  if (auto queue = find_queue(id, without)) return queue;
  without.for_each([&](Feature feature) { candidate.info.features.remove(feature); });
  auto backend = candidate.open(candidate.info);
  auto queue = std::make_shared<Queue>(std::move(candidate.info), std::move(backend));
  if (!queue->traits.is_host) outlast_driver_state();
  return share_queue(id, without, std::move(queue));
}

}  // namespace

Candidate device_named(std::string_view name) {
  if (stand_ins)
    if (const auto found = stand_ins->find(name); found != stand_ins->end()) return found->second;
  const KnownBackend& backend = backend_named(name);
  std::vector<Candidate> found = devices_of(backend);
  if (const Candidate* best = best_of(found); best && name == backend.name) return *best;
  std::string reasons;
  for (const auto& [info, open] : found) {
    if (info.id == name && info.usable) return {info, open};
    reasons += (reasons.empty() ? "" : "; ") + info.id + (info.usable ? " (" + info.name + ")" : ": " + info.skipped);
  }
  throw no_device(name, std::string(name), reasons);
}

void stand_in(const std::string& name, std::optional<Candidate> candidate) {
  if (!stand_ins) stand_ins = new std::remove_pointer_t<decltype(stand_ins)>;
  stand_ins->erase(name);
  if (candidate) stand_ins->emplace(name, std::move(*candidate));
}

std::vector<std::string_view> gpu_backends() {
  std::vector<std::string_view> names;
  for (const KnownBackend& backend : backends)
    if (backend.has_driver) names.push_back(backend.name);
  return names;
}

const Candidate* best_of(std::span<const Candidate> candidates) {
  const Candidate* best = nullptr;
  for (const Candidate& candidate : candidates)
    if (candidate.info.usable && (!best || candidate.info.kind < best->info.kind)) best = &candidate;
  return best;
}

}  // namespace detail

Device Device::open(std::string_view name, Features without) {
  if (name.empty()) name = system::environment("TREADLE_DEVICE");
  if (auto queue = detail::find_queue(name, without)) return Device(std::move(queue));
  detail::trace::Span span(
      [&] { return detail::trace::Label{"open " + std::string(name.empty() ? "the best device" : name)}; });
  auto queue = detail::open_queue(name.empty() ? detail::default_device() : detail::device_named(name), without);
  return Device(detail::share_queue(name, without, std::move(queue)));
}

std::vector<DeviceInfo> Device::list(std::string_view backend) {
  std::vector<DeviceInfo> all;
  for (const auto& known : backend.empty() ? std::span<const detail::KnownBackend>(detail::backends)
                                           : std::span(&detail::backend_named(backend), 1))
    for (auto& candidate : detail::devices_of(known)) all.push_back(std::move(candidate.info));
  return all;
}

}  // namespace treadle
