// Runs a scenario once for each call that can fail in it, with that call failing.
#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <functional>
#include <map>
#include <thread>

#include "injection/faulty_device.hpp"
#include "injection/heap.hpp"
#include "runtime/queue.hpp"
#include "support/devices.hpp"

namespace treadle::test {

/// Prints how many failures were injected, when the last test is over.
struct Tally : testing::Environment {
  void TearDown() override {
    size_t all = 0;
    for (const auto& [device, counts] : failures) {
      fmt::print("{}:", device);
      for (size_t call = 0; call < counts.size(); ++call) fmt::print(" {} {}", call_names[call], counts[call]);
      fmt::print("\n");
      for (size_t count : counts) all += count;
    }
    fmt::print("{} faults injected; {} errors reached the caller\n", all, errors);
  }

  std::map<std::string, std::array<size_t, call_names.size()>> failures;
  size_t errors = 0;
};
inline Tally& tally = *static_cast<Tally*>(testing::AddGlobalTestEnvironment(new Tally));

/// The fixture of a scenario. Outside `attempt`, a scenario may only free things and check results.
class Sweep : public OnEachDevice {
 protected:
  using Scenario = std::function<void(const Device&)>;

  void SetUp() override {
    OnEachDevice::SetUp();
    if (IsSkipped() || HasFailure()) return;
    faulty.emplace(GetParam().id);
    // Falling back to another device, and a fault that an error has hidden, are logged.
    log_ = set_log([this](LogLevel level, std::string_view message) {
      if (level == LogLevel::validation) log_(level, message);
    });
  }

  void TearDown() override {
    if (log_) set_log(log_);
    OnEachDevice::TearDown();
  }

  /// Makes a call. If it throws, that must be the error that was injected; the failure then ends, and the same call
  /// must work. `after_loss` replaces what does not outlast a device.
  template <class Body>
  std::invoke_result_t<Body> attempt(Body body, const std::function<void()>& after_loss = {}) {
    for (;;) {
      try {
        return body();
      } catch (const std::exception& error) {
        const std::optional<Injection> injected = faulty->heal();
        if (!injected) throw;
        check_error(*injected, error);
        if (injected->way == Way::lost && after_loss) after_loss();
      }
    }
  }

  /// Fails each opening and each load, and then, with the kernels loaded, each other call.
  void sweep(const Scenario& scenario) {
    std::optional<Device> device;
    for (Way way : {Way::lost, Way::once}) {
      if (way == Way::lost && !is_thorough()) continue;
      device.reset();
      run_with({Call::load, way}, device, [&] {
        device = open();
        scenario(*device);
      });
    }
    fail_each_call(device, [&] { scenario(*device); });
    device.reset();
    expect_no_leak(device);
  }

  /// `body` uses `device` or, if there is none, opens and closes its own.
  void fail_each_call(const std::optional<Device>& device, const std::function<void()>& body) {
    run_with({Call::heap, Way::once, SIZE_MAX}, device, body);
    std::array<size_t, call_names.size()> counts{};
    for (size_t call = 0; call < counts.size(); ++call) counts[call] = faulty->calls(static_cast<Call>(call));
    for (size_t call = 0; call < counts.size(); ++call)
      for (Way way : {Way::once, Way::short_of_memory, Way::lost}) {
        const auto kind = static_cast<Call>(call);
        if (kind == Call::heap && (way == Way::lost || !fails_heap())) continue;
        for (size_t after = 0; after < counts[call]; ++after)
          if (is_thorough() || (call + after) % way_names.size() == static_cast<size_t>(way))
            run_with({kind, way, after}, device, body);
      }
  }

  Device open() {
    return attempt([] { return Device::open(FaultyDevice::name); });
  }

  std::optional<FaultyDevice> faulty;

 private:
  /// Software adapters are slow, so on them a call fails in one of the ways, unless TREADLE_TEST_REQUIRE has the word
  /// "faults".
  bool is_thorough() const { return device().info().kind != DeviceKind::software || is_required("faults"); }

  /// A driver that is written in C++ may allocate as it frees an object, which it does outside the interface.
  bool fails_heap() const { return GetParam().backend == "cpu" || is_required("heap"); }

  static void check_error(const Injection& injected, const std::exception& error) {
    ++tally.errors;
    const bool is_right = injected.call == Call::heap ? !!dynamic_cast<const std::bad_alloc*>(&error)
                          : injected.way == Way::lost ? !!dynamic_cast<const DeviceLost*>(&error)
                                                      : !!dynamic_cast<const OutOfMemory*>(&error);
    EXPECT_TRUE(is_right) << "the wrong error: " << error.what();
  }

  void run_with(const Injection& injection, const std::optional<Device>& device, const std::function<void()>& body) {
    if (HasFailure()) return;
    const auto call = static_cast<size_t>(injection.call);
    SCOPED_TRACE(fmt::format("{} number {} fails: {}", call_names[call], injection.after.value_or(0),
                             way_names[static_cast<size_t>(injection.way)]));
    alarm(seconds_to_hang);
    // The last run's loss is over, and opening the device anew would load every kernel again.
    if (device) device->queue()->backend().is_lost = false;
    faulty->arm(injection);
    try {
      body();
    } catch (const std::exception& error) {
      faulty->disarm();
      ADD_FAILURE() << "an error that was not injected: " << error.what();
    }
    const size_t failures = faulty->disarm();
    tally.failures[GetParam().label][call] += failures;
    expect_no_leak(device);
    alarm(0);
  }

  /// Only the programs of an open device are left. A thread that ran a call may hold on to it for a moment.
  void expect_no_leak(const std::optional<Device>& device) {
    const auto left = [&] {
      if (device) device->wait(), device->trim();
      return std::tuple(live_objects() - faulty->programs, faulty->fences.load(), faulty->backends - (device ? 1 : 0));
    };
    for (int tries = 0; tries < 1000 && left() != std::tuple(0U, 0, 0); ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    EXPECT_EQ(left(), std::tuple(0U, 0, 0)) << "allocations or programs, fences and back ends have leaked";
  }

  static constexpr unsigned seconds_to_hang = 600;
  LogCallback log_;
};

/// The runtime is the same for a device's older forms.
inline std::vector<Configuration> newest_forms() {
  std::vector<Configuration> newest = configurations();
  std::erase_if(newest, [](const Configuration& one) { return one.without != Features{}; });
  return newest;
}

}  // namespace treadle::test

#define TREADLE_SWEEP(suite)          \
  using suite = treadle::test::Sweep; \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(treadle::test::newest_forms()), testing::PrintToStringParamName())
