// memory/{unwaited,waited}/LAUNCHES: whether memory stays flat over many launches, each recorded anew.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <fstream>

#include "add.treadle.hpp"
#include "cases.hpp"

namespace treadle::bench {
namespace {

constexpr double mebibyte = 1 << 20;

/// Over a million launches, less than the heap's smallest block for each.
constexpr double most_growth = 16 * mebibyte;

/// The process's resident bytes, which include a driver's own, and those that the pool holds of the device's.
struct Footprint {
  static Footprint of(const Device& device) {
    double mapped = 0, pages = 0;
    std::ifstream("/proc/self/statm") >> mapped >> pages;
    return {pages * getpagesize(), static_cast<double>(device.memory().reserved)};
  }
  double resident, device;
};

/// The first tenth of the launches fills the pools, and the most after each later tenth is compared with that.
Row watch_memory(const Device& device, const std::string& name, size_t launches, bool waits) {
  constexpr size_t threads = 32, parts = 10;
  const auto ones = device.upload(std::vector<float>(threads, 1)), totals = device.buffer<float>(threads);
  const size_t each = launches / parts;
  const auto launch_part = [&] {
    for (size_t launch = 0; launch < each; ++launch) {
      Commands commands = device.record();
      commands.launch(kernels::add, threads, ones, totals, totals);
      if (const Future<> done = device.submit(commands); waits) done.wait();
    }
  };
  launch_part();
  const Footprint first = Footprint::of(device);
  Footprint most = first;
  const double us = microseconds([&] {
    for (size_t part = 1; part < parts; ++part) {
      launch_part();
      const Footprint now = Footprint::of(device);
      most = {std::max(most.resident, now.resident), std::max(most.device, now.device)};
    }
    device.wait();
  });
  const double growth = most.resident - first.resident + most.device - first.device, timed = (parts - 1) * each;
  const bool all_ran = totals.read().get() == std::vector<float>(threads, parts * each);
  return {name,
          {fmt::format("resident {:.1f} to {:.1f} MiB, device {:.2f} to {:.2f} MiB", first.resident / mebibyte,
                       most.resident / mebibyte, first.device / mebibyte, most.device / mebibyte),
           us / timed, growth / timed, all_ran && growth <= most_growth}};
}

}  // namespace

Case memory_case(const std::string& name) {
  const bool waits = name.starts_with("memory/waited/");
  if (!waits && !name.starts_with("memory/unwaited/")) return {};
  const std::string_view number = std::string_view(name).substr(name.rfind('/') + 1);
  size_t launches = 0;
  // The launches are counted in a float.
  if (std::from_chars(number.begin(), number.end(), launches).ptr != number.end() || launches < 10 ||
      launches > 1 << 24)
    return {};
  return [=](const Device& device) { return std::vector{watch_memory(device, name, launches, waits)}; };
}

}  // namespace treadle::bench
