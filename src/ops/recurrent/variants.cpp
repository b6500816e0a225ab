#include "ops/recurrent/variants.hpp"

namespace treadle::recurrent {
namespace {

std::string quickest(const DeviceInfo& device, const Layer& layer, bool deterministic,
                     std::span<const std::string> offered, const std::optional<ResidentLaunch>& resident) {
  const auto has = [&](const char* name) { return std::ranges::contains(offered, name); };
  if (has("cluster")) return "cluster";
  if (resident && resident->at_once) return "resident";
  if (has("mma")) return "mma";
  if (resident && (deterministic || resident->waves <= (layer.type == DType::f32 ? 2 : 1))) return "resident";
  // Each four sequences read all the weights in each round. One multiprocessor reads 64 KB in the time of a launch.
  const uint64_t readers = layer.directions * (deterministic ? 1 : ops::parts(layer.batch, step_items));
  const uint64_t bytes = uint64_t{layer.hidden} * layer.hidden * slots * sizeof(float);
  const uint32_t units = device.limits.compute_units;
  const bool on_cpu = device.features.has(Feature::cpu);
  if (has("group") && (on_cpu || bytes <= 64 << 10 || readers >= units / 4)) return "group";
  // Past 128 KB for each multiprocessor a GEMM, which reads narrow weights and reads them once, repays its launch.
  return !on_cpu && readers * bytes >= units * (uint64_t{128} << 10) ? "gemm" : "steps";
}

}  // namespace

std::vector<std::string> variants_for(const DeviceInfo& device) {
  std::vector<std::string> names{"group", "steps", "gemm"};
  if (device.features.has(Feature::cuda)) names.emplace_back("resident");
  if (device.features.has(Feature::sm_80)) names.emplace_back("mma");
  if (device.features.has(Feature::sm_90a)) names.emplace_back("cluster");
  return names;
}

Choice choose(const ops::Call& call, const Layer& layer, bool usual_functions, const std::string& forced) {
  std::vector<std::string> offered = variants_for(call.device());
  if (layer.hidden > step_threads) std::erase(offered, "group");
  const bool suits_tensor_cores = layer.type != DType::f32 && usual_functions;
  if (layer.hidden > cluster_max_hidden || !suits_tensor_cores) std::erase(offered, "cluster");
  if (layer.hidden > mma_max_hidden || !suits_tensor_cores) std::erase(offered, "mma");
  std::optional<ResidentLaunch> resident;
  if (usual_functions || layer.cell == Cell::rnn) resident = plan_residence(call.device(), layer, call.deterministic());
  if (!resident) std::erase(offered, "resident");
  if (forced.empty()) return {quickest(call.device(), layer, call.deterministic(), offered, resident), resident};
  call.check_variant(forced, offered);
  return {forced, resident};
}

}  // namespace treadle::recurrent
