#include "measure.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <limits>
#include <thread>

#include <treadle/dtype.hpp>
#include <treadle/error.hpp>

#include "random.hpp"

namespace treadle::bench {
namespace {

/// A batch lasts about this long, so that submitting and waiting, up to 40 µs, is 1% of it.
constexpr double batch_us = 4000;
constexpr size_t max_calls = 1000;
/// Rounds go on until each contender has had this long, within these limits.
constexpr double contender_us = 60000;
constexpr size_t min_rounds = 5, max_rounds = 15;
const auto loaded = std::chrono::steady_clock::now();

template <class T>
double read(const Bytes& bytes, size_t index) {
  T value;
  std::memcpy(&value, bytes.data() + index * sizeof(T), sizeof(T));
  return static_cast<double>(value);
}

bool is_poisoned(const Bytes& output, size_t size) {
  for (size_t at = 0; at < output.size(); at += size)
    if (std::all_of(&output[at], &output[at] + size, [](std::byte byte) { return byte == std::byte{poison}; }))
      return true;
  return false;
}

/// Positions in the output with their right values: all if there are few, else both ends and random ones between.
std::vector<std::pair<size_t, double>> sample(const Reference& reference, size_t count) {
  std::vector<std::pair<size_t, double>> samples;
  Random random(count);
  for (size_t i = 0; i < std::min(count, reference.samples); ++i) {
    size_t index = count <= reference.samples || i == 0 ? i : i == 1 ? count - 1 : random.bits() % count;
    if (double right = reference.at(index); !std::isnan(right)) samples.emplace_back(index, right);
  }
  if (samples.empty()) throw Error("the reference knows no element");
  return samples;
}

double error_of(const Bytes& output, DType type, std::span<const std::pair<size_t, double>> samples) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (is_poisoned(output, size_of(type))) return infinity;
  double worst = 0, scale = std::numeric_limits<double>::min();
  for (auto [index, right] : samples) {
    double difference = std::abs(element(output, type, index) - right);
    if (std::isnan(difference)) return infinity;
    worst = std::max(worst, difference);
    scale = std::max(scale, std::abs(right));
  }
  return worst / scale;
}

/// How many of this process's threads are running or ready to. Its CPU time would not tell on a busy machine, nor
/// where that is counted in ticks.
size_t running_threads() {
  return std::ranges::count_if(std::filesystem::directory_iterator("/proc/self/task"), [](const auto& task) {
    std::string status;
    std::getline(std::ifstream(task.path() / "stat"), status);
    return status.find(") R ") != std::string::npos;
  });
}

/// Waits for the last contender's worker threads to stop spinning, so that the next has every core.
void wait_until_idle() {
  using namespace std::chrono_literals;
  for (int naps = 0; naps < 300 && running_threads() > 1; ++naps) std::this_thread::sleep_for(1ms);
}

/// A batch that lasts long enough to time.
struct Calibrated {
  size_t calls = 0;
  Batch batch;
};

Calibrated calibrate(const Contender& contender, size_t copies) {
  Calibrated result;
  // The first estimate includes a whole submission, so it takes a second. A recording is replayed from its second run.
  for (size_t wanted = copies, step = 0; step < 3 && wanted > result.calls; ++step) {
    result = {wanted, contender.prepare(wanted)};
    double us = microseconds(result.batch);
    if (us < 10 * batch_us) us = std::min({us, microseconds(result.batch), microseconds(result.batch)});
    auto fitting = static_cast<size_t>(batch_us / us * static_cast<double>(result.calls));
    wanted = std::min(fitting, max_calls) / copies * copies;
  }
  return result;
}

/// A Vulkan device that has idled for some seconds, as while a peer compiles, drops to a sixth of its clock rate, and
/// only steady work brings it back.
void wake(const Contender& contender, size_t copies) {
  using namespace std::chrono_literals;
  constexpr auto now = std::chrono::steady_clock::now;
  static auto last_busy = loaded;
  if (now() - last_busy > 2s) {
    const Batch batch = calibrate(contender, copies).batch;
    for (const auto end = now() + 500ms; now() < end;) batch();
  }
  last_busy = now();
}

}  // namespace

double element(const Bytes& bytes, DType type, size_t index) {
  switch (type) {
    case DType::f16: return read<f16>(bytes, index);
    case DType::bf16: return read<bf16>(bytes, index);
    case DType::u32: return read<uint32_t>(bytes, index);
    default: return read<float>(bytes, index);
  }
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double microseconds(const Batch& work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

std::vector<Timing> measure(const Contenders& contenders, size_t copies, const Reference& reference) {
  std::vector<Timing> timings;
  std::vector<Calibrated> batches;
  std::vector<std::pair<size_t, double>> samples;
  for (const Contender& contender : contenders) {
    contender.prepare(1)();
    Bytes output = contender.output();
    if (samples.empty()) samples = sample(reference, output.size() / size_of(contender.output_type));
    double error = error_of(output, contender.output_type, samples);
    timings.push_back({.name = contender.name, .error = error, .right = error <= reference.tolerance});
  }
  wake(contenders.front(), copies);
  batches.reserve(contenders.size());
  for (const Contender& contender : contenders) batches.push_back(calibrate(contender, copies));

  std::vector<std::vector<double>> times(contenders.size());
  double left_us = contender_us * static_cast<double>(contenders.size());
  for (size_t round = 0; round < min_rounds || (round < max_rounds && left_us > 0); ++round) {
    for (size_t i = 0; i < batches.size(); ++i) {
      wait_until_idle();
      double us = microseconds(batches[i].batch);
      times[i].push_back(us / static_cast<double>(batches[i].calls));
      left_us -= us;
    }
  }
  for (size_t i = 0; i < timings.size(); ++i) timings[i].us = median(times[i]);
  return timings;
}

std::optional<Timing> fastest(std::span<const Timing> peers) {
  std::optional<Timing> best;
  for (const Timing& peer : peers) {
    if (!peer.right)
      fmt::print(stderr, "bench: {} is left out, with an error of {:.1e}\n", peer.name, peer.error);
    else if (!best || peer.us < best->us)
      best = peer;
  }
  return best;
}

size_t copies_for(const Device& device, size_t bytes) {
  // Four times the 50 MB of an H100's L2 cache, or twice a larger one of the host's. Tiny cases stop short of that:
  // they time the launch.
  constexpr size_t max_copies = 250;
  const long host_cache = device.info().kind == DeviceKind::discrete ? 0 : sysconf(_SC_LEVEL3_CACHE_SIZE);
  const size_t rotated_bytes = std::max(200L << 20, 2 * host_cache);
  return std::clamp<size_t>((rotated_bytes + bytes - 1) / bytes, 2, max_copies);
}

std::function<Batch(size_t)> recorded(const Device& device, size_t copies,
                                      const std::function<void(Commands&, size_t)>& record) {
  return [=](size_t calls) -> Batch {
    auto commands = std::make_shared<Commands>(device.record());
    for (size_t i = 0; i < calls; ++i) record(*commands, i % copies);
    return [device, commands] { device.submit(*commands).wait(); };
  };
}

}  // namespace treadle::bench
