// The CPU back end. A submission runs before `submit` returns.
#include <chrono>
#include <cstring>

#include <treadle/error.hpp>

#include "backends/cpu/program.hpp"
#include "runtime/discovery.hpp"
#include "runtime/parallel.hpp"
#include "runtime/system.hpp"
#include "runtime/trace.hpp"

namespace treadle::detail {
namespace {

struct CpuMemory final : Memory {
  explicit CpuMemory(system::Pages mapped) : pages(std::move(mapped)) {
    host = pages.get();
    address = reinterpret_cast<uintptr_t>(host);
  }
  system::Pages pages;
};

struct Times final : Prepared {
  explicit Times(size_t count) : stamps(count) {}
  std::vector<std::chrono::steady_clock::time_point> stamps;
};

class CpuBackend final : public Backend {
 public:
  CpuBackend() : Backend({.is_host = true}) {}

  std::unique_ptr<Memory> allocate(size_t bytes, Placement) override {
    system::Pages pages = system::map_data(bytes);
    return pages ? std::make_unique<CpuMemory>(std::move(pages)) : nullptr;
  }

  std::unique_ptr<Program> load(const KernelInfo& info, const bundle::Image& image, uint32_t) override {
    return std::make_unique<CpuProgram>(info, image);
  }

  void submit(const Submission& submission) override {
    Script& script = submission.script;
    if (script.timestamps != 0 && !script.prepared) script.prepared = std::make_unique<Times>(script.timestamps);
    Overloaded run{[&](const Launch& launch) {
                     std::byte* block = script.block(launch.block);
                     if (launch.counts.bytes != 0) std::memcpy(block, launch.counts.host(), launch.counts.bytes);
                     static_cast<const CpuProgram*>(launch.program)->run(block);
                   },
                   [&](const Copy& copy) {
                     trace::Span span([&] { return trace::label_of({copy}, script); });
                     parallel_copy(copy.destination.host(), copy.source.host(), copy.source.bytes);
                   },
                   [&](const Fill& fill) {
                     trace::Span span([&] { return trace::label_of({fill}, script); });
                     parallel_fill(fill.destination.host(), fill.word, fill.destination.bytes);
                   },
                   [&](Stamp stamp) {
                     static_cast<Times&>(*script.prepared).stamps[stamp.index] = std::chrono::steady_clock::now();
                   }};
    for (const Command& command : submission.prelude) std::visit(run, command.action);
    const auto run_all = [&] {
      for (const Command& command : script.commands) std::visit(run, command.action);
    };
    script.commands.size() > 1 ? with_team(std::ref(run_all)) : run_all();
  }

  std::shared_ptr<Fence> fence() override { return nullptr; }

  double seconds_between(const Script& script, uint32_t from, uint32_t to) override {
    const auto& stamps = static_cast<const Times&>(*script.prepared).stamps;
    return std::chrono::duration<double>(stamps[to] - stamps[from]).count();
  }
};

/// A subgroup is one vector register of floats.
uint32_t lanes(Features features) { return features.has(Feature::avx512) ? 16 : features.has(Feature::avx2) ? 8 : 4; }

std::unique_ptr<Backend> open(DeviceInfo& info) {
  if (!info.features.has(Feature::avx2)) info.features.remove(Feature::avx512), info.features.remove(Feature::avx_vnni);
  if (!info.features.has(Feature::avx512))
    info.features.remove(Feature::avx512_vnni), info.features.remove(Feature::amx);
  info.limits.subgroup_width = lanes(info.features);
  return std::make_unique<CpuBackend>();
}

}  // namespace

std::vector<Candidate> discover_cpu() {
  DeviceInfo info{.name = system::cpu_name(),
                  .kind = DeviceKind::cpu,
                  .memory_bytes = system::memory_bytes(),
                  .features = system::cpu_features() | Features{Feature::cpu, Feature::f64, Feature::atomic64}};
  // Groups are as large as on any GPU, and workgroup memory as large as a core's second cache is likely to be.
  info.limits = {.compute_units = system::core_count(),
                 .subgroup_width = lanes(info.features),
                 .shared_bytes = 1 << 20,
                 .group_threads = 1024,
                 .group_size = {1024, 1024, 1024},
                 .group_count = {UINT32_MAX, UINT32_MAX, UINT32_MAX},
                 .buffer_bytes = info.memory_bytes};
  return {{std::move(info), open}};
}

}  // namespace treadle::detail
