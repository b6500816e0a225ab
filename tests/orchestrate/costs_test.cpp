// Learning and choosing, against devices whose times are given by formulas.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>

#include "orchestrate/costs.hpp"

namespace treadle::detail {
namespace {

/// A CPU of 16 cores, and a GPU 50 times as fast behind a bus of 40 GB/s.
struct Machine {
  static constexpr DeviceTerms terms[] = {{4096, 0, 0}, {262144, 15e-6, 1 / 8e9}};

  static Load load(size_t device, double size) { return {size, device == 0 ? 0 : 8 * size}; }
  double true_seconds(size_t device, double size) const {
    const double work = cpu_seconds(size);
    return device == 0 ? 1e-7 + work : 25e-6 + work / 50 + 8 * size / 40e9;
  }

  /// Runs a call with 10% of noise, and a first run of each size that is slow. Returns its time over the best.
  double run(double size) {
    std::vector<Offer> offers{{curves[0].guess(load(0, size), terms[0]).value_or(Guess{})}};
    const Guess first = first_gpu_guess(load(1, size), terms[1], offers[0].guess.seconds(), 16);
    offers.push_back({curves[1].guess(load(1, size), terms[1]).value_or(first), gpu_start});
    const size_t chosen = pick(offers);
    const double seconds = true_seconds(chosen, size);
    const double measured =
        seconds * std::uniform_real_distribution(0.95, 1.05)(random) * (offers[chosen].guess.runs == 0 ? 5 : 1);
    const bool cheaper = curves[chosen].add(load(chosen, size), terms[chosen], measured);
    curves[1 - chosen].passed_over(load(1 - chosen, size), measured, cheaper);
    return seconds / std::min(true_seconds(0, size), true_seconds(1, size));
  }

  /// The mean of that over many calls, after some to learn from.
  double settled(double size, int lessons = 12) {
    for (int call = 0; call < lessons; ++call) run(size);
    double sum = 0;
    for (int call = 0; call < 200; ++call) sum += run(size);
    return sum / 200;
  }

  std::function<double(double)> cpu_seconds;
  double gpu_start = 0;
  CostCurve curves[2];
  std::minstd_rand random;
};

TEST(Costs, LeadToTheBestDeviceAtEachSizeAndIntensity) {
  for (const double each : {1e-10, 3e-10, 1e-9, 1e-8, 1e-6})
    for (const bool rising : {true, false}) {
      Machine machine{[=](double size) { return each * size; }};
      for (int step = 1; step <= 8; ++step) {
        const double size = std::pow(10, rising ? step : 9 - step);
        EXPECT_LT(machine.settled(size), 1.1)
            << each << " s for each of " << size << (rising ? ", rising" : ", falling");
      }
    }
}

TEST(Costs, PredictSizesThatWereNeverRun) {
  Machine machine{[](double size) { return 1e-9 * size * size; }, INFINITY};
  for (const double size : {1e3, 1e5}) machine.settled(size);
  for (const double size : {1e4, 1e6})
    EXPECT_NEAR(machine.curves[0].guess({size}, Machine::terms[0])->seconds() / machine.true_seconds(0, size), 1, 0.15);
}

TEST(Costs, CountADriversStart) {
  Machine machine{[](double size) { return 1e-8 * size; }, 0.4};
  EXPECT_GT(machine.settled(1e6), 10);
  EXPECT_TRUE(machine.curves[1].points.empty());
  EXPECT_EQ(machine.run(1e9), 1);
}

TEST(Costs, FollowAKernelWhoseCostChanges) {
  Machine machine{[](double size) { return 1e-10 * size; }};
  machine.settled(1e5);
  machine.cpu_seconds = [](double size) { return 1e-6 * size; };
  EXPECT_LT(machine.settled(1e5, 20), 1.1);
  machine.cpu_seconds = [](double size) { return 1e-10 * size; };
  EXPECT_LT(machine.settled(1e5, 20), 1.1);
}

TEST(Costs, RecoverFromADeviceThatWasBusyWhenMeasured) {
  Machine machine{[](double size) { return 1e-9 * size; }};
  for (int run = 0; run < 5; ++run) machine.curves[1].add(Machine::load(1, 1e6), Machine::terms[1], 2e-3);
  EXPECT_GT(machine.settled(1e6, 0), 2);
  EXPECT_LT(machine.settled(1e6, 100), 1.1);
}

}  // namespace
}  // namespace treadle::detail
