#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <treadle/device.hpp>

#include "cli/commands.hpp"

namespace treadle::tools {
namespace {

std::vector<std::string_view> names_of(Features features) {
  std::vector<std::string_view> names;
  features.for_each([&](Feature feature) { names.push_back(name_of(feature)); });
  return names;
}

nlohmann::ordered_json as_json(const DeviceInfo& device) {
  nlohmann::ordered_json json = {
      {"id", device.id}, {"backend", device.backend}, {"usable", device.usable}, {"skipped", nullptr}};
  if (!device.skipped.empty()) json["skipped"] = device.skipped;
  if (!device.usable) return json;
  const Limits& limits = device.limits;
  json.update({{"name", device.name},
               {"kind", name_of(device.kind)},
               {"memory_bytes", device.memory_bytes},
               {"features", names_of(device.features)},
               {"limits",
                {{"compute_units", limits.compute_units},
                 {"subgroup_width", limits.subgroup_width},
                 {"shared_bytes", limits.shared_bytes},
                 {"group_threads", limits.group_threads},
                 {"group_size", limits.group_size},
                 {"group_count", limits.group_count},
                 {"buffer_bytes", limits.buffer_bytes}}}});
  return json;
}

void print(const DeviceInfo& device) {
  if (!device.usable) return fmt::print("{:<9} unavailable: {}\n", device.id, device.skipped);
  fmt::print("{:<9} {} ({}, {:.1f} GiB)\n", device.id, device.name, name_of(device.kind), device.memory_bytes / 0x1p30);
  fmt::print("{:<9} {} compute units, subgroups of {}, {} KiB of workgroup memory\n", "", device.limits.compute_units,
             device.limits.subgroup_width, device.limits.shared_bytes / 1024);
  fmt::print("{:<9} features: {}\n", "", fmt::join(names_of(device.features), " "));
  if (!device.skipped.empty()) fmt::print("{:<9} never the default: {}\n", "", device.skipped);
}

}  // namespace

void list_devices(bool json) {
  auto all = nlohmann::ordered_json::array();
  for (const DeviceInfo& device : Device::list()) json ? all.push_back(as_json(device)) : print(device);
  if (json) fmt::print("{}\n", all.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
}

}  // namespace treadle::tools
