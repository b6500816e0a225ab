// compare_programs SEED BUNDLE DIGESTS DEVICE [FEATURE...]: runs a batch on a device, as if it lacked the features,
// and prints a line for each program: its seed, the code that ran, and "same" or what went wrong.
#include <fmt/format.h>

#include <fstream>

#include <treadle/device.hpp>
#include <treadle/error.hpp>
#include <treadle/run.hpp>

#include "differential/batch/digest.hpp"

namespace {

using namespace differential;

std::string verdict(const treadle::Device& device, treadle::AnyKernel kernel, Memory memory, uint64_t expected) try {
  memory.call([&](auto&... buffers) { treadle::run(device, kernel, thread_count, buffers...); });
  return digest_of(memory) == expected ? "same" : "DIFFERS";
} catch (const treadle::Error& error) {
  return fmt::format("FAILS: {:?}", std::string_view(error.what()));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 5) throw std::runtime_error("usage: compare_programs SEED BUNDLE DIGESTS DEVICE [FEATURE...]");
  uint64_t seed = std::stoull(argv[1]);
  const auto module = treadle::Module::load(argv[2]);
  std::ifstream digests(argv[3]);
  treadle::Features without;
  for (const char* name : std::span(argv + 5, argv + argc)) without.add(treadle::feature_named(name).value());
  const auto device = treadle::Device::open(argv[4], without);
  const Memory start;
  bool all_same = true;
  for (const treadle::AnyKernel kernel : module.kernels()) {
    uint64_t expected = 0;
    if (!(digests >> expected)) throw std::runtime_error(fmt::format("{} has too few digests", argv[3]));
    const std::string result = verdict(device, kernel, start, expected);
    all_same &= result == "same";
    fmt::println("{} {}/{} {}", seed++, device.info().backend, device.profile(kernel), result);
    std::fflush(stdout);
  }
  return all_same ? 0 : 1;
} catch (const std::exception& error) {
  fmt::println(stderr, "error: {}", error.what());
  return 1;
}
