// Runs a user's kernel and the library's GEMM on each device, and prints their speed and error.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include <treadle/gemm.hpp>

#include "nbody.treadle.hpp"

namespace {

using treadle::Device;

// Results are checked in double precision at this many places.
constexpr size_t samples = 64;

float random_value() {
  static std::mt19937 engine(1);
  return std::uniform_real_distribution<float>(-1, 1)(engine);
}

// Records `work` between two timestamps, and returns the best of a few runs in seconds.
double time_on(const Device& device, auto work) {
  auto commands = device.record();
  auto start = commands.timestamp();
  work(commands);
  auto end = commands.timestamp();
  double best = INFINITY;
  for (int run = 0; run < 5; ++run) {
    device.submit(commands).wait();
    best = std::min(best, end.seconds_since(start));
  }
  return best;
}

// The largest error among the samples, over the largest right value. NaN if one of them is.
template <class T>
double error_of(const std::vector<T>& result, auto reference) {
  double error = 0, largest = 0;
  for (size_t i = 0; i < result.size(); i += result.size() / samples + 1) {
    double right = reference(i), difference = std::abs(static_cast<float>(result[i]) - right);
    if (std::isnan(difference)) return difference;
    error = std::max(error, difference);
    largest = std::max(largest, std::abs(right));
  }
  return error / largest;
}

bool show_nbody(const Device& device, size_t count) {
  std::vector<Body> bodies(count);
  for (Body& body : bodies) body = {random_value(), random_value(), random_value(), 1};
  auto input = device.upload(bodies);
  auto output = device.buffer<float>(count);
  double seconds = time_on(device, [&](auto& commands) { commands.launch(kernels::nbody, count, input, output); });
  double error = error_of(output.read().get(), [&](size_t i) { return pull<double>(bodies[i], bodies); });
  std::printf("  n-body, %6zu bodies  %9.3f ms  %9.1f G pairs/s  error %.1e  %s\n", count, seconds * 1e3,
              1e-9 * count * count / seconds, error, device.profile(kernels::nbody).c_str());
  return error < 1e-4;
}

template <class T>
bool show_gemm(const Device& device, size_t n, double tolerance) {
  std::vector<T> a(n * n), b(n * n);
  std::ranges::generate(a, random_value);
  std::ranges::generate(b, random_value);
  auto lhs = device.upload(a), rhs = device.upload(b), product = device.buffer<T>(n * n);
  treadle::Gemm gemm(device, treadle::dtype_of<T>);
  treadle::GemmVariant variant;
  double seconds = time_on(device, [&](auto& commands) {
    variant = gemm.encode(commands, {.m = n, .n = n, .k = n, .transpose_rhs = true}, lhs, rhs, product);
  });
  double error = error_of(product.read().get(), [&](size_t i) {
    double sum = 0;
    for (size_t k = 0; k < n; ++k)
      sum += double{static_cast<float>(a[i / n * n + k])} * static_cast<float>(b[i % n * n + k]);
    return sum;
  });
  std::printf("  GEMM %s, size %-6zu  %9.3f ms  %9.1f GFLOP/s    error %.1e  %s\n",
              std::string(name_of(treadle::dtype_of<T>)).c_str(), n, seconds * 1e3, 2e-9 * n * n * n / seconds, error,
              variant.name().c_str());
  return error < tolerance;
}

}  // namespace

int main() try {
  bool right = true;
  for (const treadle::DeviceInfo& info : Device::list()) {
    std::printf("%s: %s\n", info.id.c_str(), (info.usable ? info.name : "skipped: " + info.skipped).c_str());
    if (!info.usable) continue;
    Device device = Device::open(info.id);
    size_t size = info.kind == treadle::DeviceKind::discrete   ? 4096
                  : info.kind == treadle::DeviceKind::software ? 256
                                                               : 1024;
    right &= show_nbody(device, 16 * size);
    right &= show_gemm<float>(device, size, 1e-5);
    right &= show_gemm<treadle::f16>(device, size, 2e-3);
  }
  if (!right) std::fputs("error: a result above is wrong\n", stderr);
  return right ? 0 : 1;
} catch (const treadle::Error& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
