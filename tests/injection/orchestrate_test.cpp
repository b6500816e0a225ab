// Calls on host data, operations and streams, with each call failing in turn.
#include <algorithm>

#include <treadle/kernel_operation.hpp>
#include <treadle/stream.hpp>

#include "injection/sweep.hpp"
#include "steps.treadle.hpp"

namespace treadle {
namespace {

using Numbers = std::vector<int>;

TREADLE_SWEEP(Orchestration);

Orchestrator on_faulty() { return Orchestrator({.devices = {test::FaultyDevice::name}, .history = ""}); }

TEST_P(Orchestration, RunsInPlaceOnUntouchedInputs) {
  // One is packed with the launch, and the other goes by itself.
  for (size_t count : {4, (1 << 20) + 4}) {
    Numbers values(count);
    sweep([&](const Device& device) {
      values[0] = 1;
      attempt([&] { run(device, kernels::bump, 4, values, 5); });
      EXPECT_EQ(values[0], 6);
    });
  }
}

TEST_P(Orchestration, OrdersCalls) {
  const Numbers first{1, 2}, expected{4, 8};
  Numbers second(2), third(2);
  sweep([&](const Device&) {
    second[0] = third[0] = 0;
    Orchestrator orchestrator = attempt(on_faulty);
    const auto both = [&] {
      // A call whose input comes from one that has failed, and is over, runs on what is there.
      const Future<CallReport> before = attempt([&] { return orchestrator.run(kernels::twice, 2, first, second); });
      const Future<CallReport> after = attempt([&] { return orchestrator.run(kernels::twice, 2, second, third); });
      orchestrator.wait();
      before.wait(), after.wait();
    };
    attempt(both, [&] { orchestrator = on_faulty(); });
    EXPECT_EQ(third, expected);
  });
}

TEST_P(Orchestration, OpensALostDeviceAnewWhileItIsHeld) {
  using enum test::Call;
  const Numbers in{1, 2};
  for (test::Call call : {allocate, load, submit, fence, wait}) {
    if (GetParam().backend == "cpu" && (call == fence || call == wait)) continue;
    SCOPED_TRACE(test::call_names[static_cast<size_t>(call)]);
    const Orchestrator orchestrator = on_faulty();
    orchestrator.prepare(kernels::twice);
    const Device lost = Device::open(test::FaultyDevice::name);
    faulty->arm({call, test::Way::lost, 0});
    const auto use = [&] {
      Commands commands = lost.record();
      commands.launch(kernels::bump, 2, lost.upload(in), 1);
      lost.submit(commands).wait();
    };
    EXPECT_THROW(use(), DeviceLost);
    faulty->disarm();

    const Device fresh = Device::open(test::FaultyDevice::name);
    EXPECT_FALSE(fresh == lost);
    EXPECT_TRUE(Device::open(test::FaultyDevice::name) == fresh);
    EXPECT_EQ(fresh.upload(in).read().get(), in);
  }
}

TEST_P(Orchestration, RunsOperationsAndStreams) {
  const std::vector<Numbers> inputs{{1, 2}, {3}, {4, 5, 6}}, expected{{2, 4}, {6}, {8, 10, 12}};
  for (bool fallback : {false, true})
    sweep([&](const Device&) {
      std::optional<KernelOperation<Numbers, Numbers>> operation;
      const auto make = [&] {
        operation.emplace(kernels::twice,
                          KernelOperationOptions{
                              .device = test::FaultyDevice::name, .fallback = fallback, .orchestrator = on_faulty()});
      };
      const auto remake = [&] { make(), operation->initialize().wait(); };
      attempt(make);
      attempt([&] { operation->initialize().wait(); }, std::ref(make));
      EXPECT_EQ(attempt([&] { return operation->execute_batch(inputs).get(); }, std::ref(remake)), expected);
      const auto streamed = [&] { return std::vector<Numbers>(std::from_range, stream(*operation, inputs, 2)); };
      EXPECT_EQ(attempt(streamed, std::ref(remake)), expected);
    });
}

}  // namespace
}  // namespace treadle
