// choice/KERNEL: the device that an orchestrator learns to choose, beside the best of those named outright.
#include <fmt/format.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include <treadle/orchestrator.hpp>

#include "cases.hpp"
#include "intensity.treadle.hpp"
#include "side_by_side.hpp"

namespace treadle::bench {
namespace {

struct Subject {
  std::string_view name;
  Kernel<Span<const float>, Span<float>> kernel;
  float (*function)(intensity::Input, uint32_t);
};

constexpr Subject subjects[] = {{"scale", kernels::intensity_scale, intensity::scale},
                                {"smooth", kernels::intensity_smooth, intensity::smooth},
                                {"waves", kernels::intensity_waves, intensity::waves},
                                {"newton", kernels::intensity_newton, intensity::newton},
                                {"orbit", kernels::intensity_orbit, intensity::orbit}};

constexpr size_t largest_size = 100'000'000;

/// Enough for the orchestrator to try a second device as well as the first.
constexpr int lessons = 12;

Row compare_choice(const Orchestrator& orchestrator, const std::vector<Device>& devices, const Subject& subject,
                   intensity::Input in, std::span<float> out) {
  std::vector<Batch> calls{[&] { orchestrator.run_and_wait({subject.kernel, in.size(), in, out}); }};
  for (const Device& device : devices)
    calls.emplace_back([&] { treadle::run(device, subject.kernel, in.size(), in, out); });
  for (int lesson = 0; lesson < lessons; ++lesson) calls[0](), orchestrator.wait();

  const std::vector<double> us = side_by_side(calls, in.size() < largest_size / 10 ? 31 : 9);
  const std::string chosen = orchestrator.explain({subject.kernel, in.size(), in, out}).device;
  Timing ours = checked(chosen, calls[0], subject.function, in, out);
  ours.us = us[0];
  const size_t best = std::min_element(us.begin() + 1, us.end()) - us.begin();
  return {fmt::format("choice/{}/{}", subject.name, in.size()), ours, Timing{devices[best - 1].info().id, us[best]}};
}

/// What the process of choice/small-process does. It is wrong if a GPU's driver has been loaded by the end.
Row run_small_jobs() {
  const std::vector<float> in = scattered(10'000);
  std::vector<float> out(in.size());
  const double us = microseconds([&] {
    for (const Subject& subject : subjects)
      for (size_t size = 10; size <= in.size(); size *= 10)
        treadle::run(subject.kernel, size, std::span(in).first(size), std::span(out).first(size));
  });
  Orchestrator::shared().wait();
  std::ostringstream maps;
  maps << std::ifstream("/proc/self/maps").rdbuf();
  return {"choice/small",
          {.us = us, .right = !maps.view().contains("libcuda.") && !maps.view().contains("libvulkan.")}};
}

/// A new process that knows from `history` that a GPU is faster at some of its jobs, beside one held to the CPU.
Row compare_small_process(const std::filesystem::path& history) {
  const auto process = [](const std::string& setting) -> Batch {
    return [=] { run_program({program_folder() / "bench", "cpu/choice/small"}, setting); };
  };
  const std::vector<double> us =
      side_by_side({process("TREADLE_HISTORY=" + history.string()), process("TREADLE_DEVICE=cpu")});
  return {"choice/small-process", {"no driver loaded", us[0]}, Timing{"cpu", us[1]}};
}

std::vector<Row> compare_choices(const Device& device, std::span<const Subject> chosen) {
  std::vector<Device> devices{Device::open("cpu")};
  if (device != devices[0]) devices.push_back(device);
  const auto history = std::filesystem::temp_directory_path() / fmt::format("treadle-bench-{}", getpid());
  OrchestratorOptions options{.history = history};
  // Those that a program which names no device chooses from, and by the same names, so that it can use the history.
  for (const Device& one : devices)
    options.devices.push_back(Device::open(one.info().backend) == one ? one.info().backend : one.info().id);
  for (const DeviceInfo& info : Device::list("vulkan"))
    if (info.skipped.empty() && info.id != device.info().id) devices.push_back(Device::open(info.id));

  const std::vector<float> in = scattered(largest_size);
  std::vector<float> out(in.size());
  std::vector<Row> rows;
  for (const Orchestrator orchestrator(options); const Subject& subject : chosen)
    for (size_t size = 10; size <= largest_size; size *= 10)
      rows.push_back(
          compare_choice(orchestrator, devices, subject, std::span(in).first(size), std::span(out).first(size)));
  Row worst = std::ranges::min(rows, {}, [](const Row& row) { return row.peer->us / row.ours.us; });
  worst.ours.name = std::exchange(worst.name, "choice/worst");
  rows.push_back(worst);
  rows.push_back(compare_small_process(history));
  std::filesystem::remove_all(history);
  return rows;
}

}  // namespace

Case choice_case(const std::string& name) {
  if (name == "choice/small") return [](const Device&) { return std::vector{run_small_jobs()}; };
  if (name == "choice/all") return [](const Device& device) { return compare_choices(device, subjects); };
  for (const Subject& subject : subjects)
    if (name == fmt::format("choice/{}", subject.name))
      return [&subject](const Device& device) { return compare_choices(device, {&subject, 1}); };
  return {};
}

}  // namespace treadle::bench
