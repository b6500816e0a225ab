// Times Treadle beside its peers: see docs/performance.md.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include <treadle/error.hpp>

#include "cases.hpp"

namespace treadle::bench {
namespace {

/// A back end, and a case.
using Job = std::pair<std::string, std::string>;

/// What runs when no filter is given.
const std::vector<Job> default_jobs{
    {"cuda", "gemm/f16/4096x4096x4096"},
    {"cuda", "gemm/f16/4095x4097x4093"},
    {"cuda", "gemm/f32/4096x4096x4096"},
    {"cuda", "launch/stream"},
    {"cuda", "launch/replay"},
    {"cuda", "memory/unwaited/1000000"},
    {"cuda", "user/typical"},
    {"cuda", "bounds/typical"},
    {"cuda", "choice/all"},
    {"cuda", "steady/mixed"},
    {"cuda", "batch/1000"},
    {"cuda", "transfer/400"},
    {"cuda", "stream/16"},
    {"vulkan", "user/typical"},
    {"vulkan", "batch/1000"},
    {"vulkan", "transfer/400"},
    {"webgpu", "gemm/f32/4096x4096x4096"},
    {"webgpu", "user/typical"},
    {"opencl", "gemm/f32/4096x4096x4096"},
    {"opencl", "user/typical"},
    {"cpu", "gemm/f32/2048x2048x2048"},
    {"cpu", "user/mandelbrot"},
    {"cpu", "user/naive-matmul"},
    {"cpu", "user/typical"},
    {"cpu", "bounds/typical"},
    {"cpu", "launch/wait"},
    {"cpu", "memory/unwaited/1000000"},
    {"cpu", "start/add"},
    {"cpu", "compile/add"},
};

const std::vector<std::string> backends{"cuda", "vulkan", "webgpu", "opencl", "cpu"};

Case case_named(const std::string& name) {
  for (auto family : {choice_case, gemm_case, host_data_case, launch_case, memory_case, process_case, user_case})
    if (Case found = family(name)) return found;
  return {};
}

/// A filter is a case, perhaps after "BACKEND/", or else any part of a default job spelled that way.
std::vector<Job> jobs_for(const std::string& filter) {
  std::vector<Job> jobs;
  for (const std::string& backend : backends) {
    std::string name = filter.starts_with(backend + "/") ? filter.substr(backend.size() + 1) : filter;
    if (case_named(name)) jobs.emplace_back(backend, name);
  }
  if (!jobs.empty()) return jobs;
  for (const Job& job : default_jobs)
    if ((job.first + "/" + job.second).find(filter) != std::string::npos) jobs.push_back(job);
  return jobs;
}

/// The device that `wanted` names or, if that is empty, the back end's first that is not a software adapter.
std::optional<Device> open(const std::string& backend, const std::string& wanted) {
  if (!wanted.empty()) return wanted.starts_with(backend) ? std::optional(Device::open(wanted)) : std::nullopt;
  std::string reason;
  try {
    for (const DeviceInfo& info : Device::list(backend)) {
      if (info.usable && info.kind != DeviceKind::software) return Device::open(info.id);
      reason = info.skipped;
    }
  } catch (const Unsupported& error) {
    reason = error.what();
  }
  fmt::print(stderr, "bench: {} is skipped: {}\n", backend, reason);
  return std::nullopt;
}

void print_json(const std::string& backend, const Row& row) {
  nlohmann::ordered_json line{{"device", backend}, {"case", row.name},   {"us", row.ours.us},
                              {"peer", nullptr},   {"peer_us", nullptr}, {"error", row.ours.error}};
  if (row.peer) line["peer"] = row.peer->name, line["peer_us"] = row.peer->us;
  fmt::print("{}\n", line.dump());
}

constexpr std::string_view table_format = "{:<42} {:>11} {:<14} {:>11} {:>6} {:>8}  {}\n";

void print_line(const Row& row) {
  auto number = [](double value) { return fmt::format("{:.{}f}", value, value < 100 ? 2 : 0); };
  fmt::print(table_format, row.name, number(row.ours.us), row.peer ? row.peer->name : "-",
             row.peer ? number(row.peer->us) : "-", row.peer ? number(row.peer->us / row.ours.us) : "-",
             fmt::format("{:.1e}", row.ours.error), row.ours.name);
}

/// Returns whether the case ran and was right.
bool run(const Device& device, const std::string& name, bool json) {
  const std::string& backend = device.info().backend;
  bool right = true;
  try {
    for (const Row& row : case_named(name)(device)) {
      json ? print_json(backend, row) : print_line(row);
      if (!row.ours.right) fmt::print(stderr, "bench: {} {} gave a wrong answer\n", backend, row.name);
      right &= row.ours.right;
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "bench: {} {} failed: {}\n", backend, name, error.what());
    right = false;
  }
  std::fflush(stdout);
  return right;
}

/// Returns the exit status, which is 3 if the filters are for the library's benchmark.
int run_all(const std::vector<std::string>& filters, const std::string& wanted, bool json) {
  std::map<std::string, std::vector<std::string>> names;
  for (const std::string& filter : filters)
    for (const auto& [backend, name] : jobs_for(filter)) names[backend].push_back(name);
  if (names.empty()) return 3;
  bool right = true, ran = false;
  for (const std::string& backend : backends) {
    std::optional<Device> device = names.contains(backend) ? open(backend, wanted) : std::nullopt;
    if (!device) continue;
    if (!json) {
      fmt::print("{}{}: {}\n", ran ? "\n" : "", device->info().id, device->info().name);
      fmt::print(table_format, "case", "us", "peer", "peer us", "ratio", "error", "variant");
    }
    for (const std::string& name : names[backend]) right &= run(*device, name, json);
    ran = true;
  }
  if (!ran) throw Error("no device here runs those cases");
  return right ? 0 : 1;
}

}  // namespace
}  // namespace treadle::bench

int main(int argc, char** argv) {
  std::vector<std::string> filters{""};
  std::string device;
  bool json = false;
  CLI::App app("Times Treadle beside its peers. A ratio is the peer's time over Treadle's.");
  app.add_option("filter", filters, "[BACKEND/]CASE, or any part of the name of a default case, such as cuda or gemm");
  app.add_option("--device", device, "Use this device alone, such as cuda:1; it may be a software adapter");
  app.add_flag("--json", json, "Print one JSON object a line");
  app.footer(R"(Cases:
  gemm/{f32,f16,bf16}/MxNxK[-{nt,nn,tn,tt}][-batchCOUNT][-{all,METHOD,METHOD_MxN}]
  launch/{stream,replay,wait}
  memory/{unwaited,waited}/LAUNCHES  resident and device memory; the error is their growth in bytes a launch
  user/{typical,KERNEL}     kernels as a user writes them
  bounds/{typical,KERNEL}   the same, with TREADLE_UNCHECKED as the peer
  choice/{all,KERNEL}       the learned device beside the best, from 10 to 10^8 elements, and a process of small jobs
  steady/mixed              calls of many sizes; the error is the number of allocations
  batch/ITEMS, stream/ITEMS an operation, beside one call at a time
  transfer/MEGABYTES        ordinary host memory, beside pinned
  start/add, compile/add    whole processes)");
  CLI11_PARSE(app, argc, argv);

  // OpenBLAS is to choose its own kernels, and OpenMP's idle threads are to sleep soon after their turn.
  unsetenv("OPENBLAS_CORETYPE");
  unsetenv("OPENBLAS_L2_SIZE");
  setenv("KMP_BLOCKTIME", "2", /*overwrite=*/0);
  try {
    return treadle::bench::run_all(filters, device, json);
  } catch (const std::exception& error) {
    fmt::print(stderr, "bench: {}\n", error.what());
    return 1;
  }
}
