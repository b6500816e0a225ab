#include <array>

#include "basics.treadle.hpp"
#include "support/devices.hpp"
#include "support/outcomes.hpp"

namespace treadle {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::Field;
using testing::Gt;
using testing::Throws;

class Faults : public test::OnEachDevice {
 protected:
  Future<> store(const Buffer<int>& buffer, uint32_t index, int value) const {
    auto commands = device().record();
    commands.launch(kernels::store, 1, buffer, index, value);
    return device().submit(commands);
  }
};
TREADLE_ON_EACH_DEVICE(Faults);

auto faults_at(int64_t index) { return Throws<OutOfBounds>(Field(&OutOfBounds::index, index)); }

TEST_P(Faults, NameTheKernelArgumentIndexAndLine) {
  auto buffer = device().buffer<int>(6);
  auto commands = device().record();
  commands.launch(kernels::raise, 6, buffer, 6);
  commands.launch(kernels::store, 1, buffer.slice(1, 3), 4, 9);
  Future<> done = device().submit(commands);
  auto names_it = Throws<OutOfBounds>(AllOf(
      Field(&OutOfBounds::kernel, "store"), Field(&OutOfBounds::argument, "values"), Field(&OutOfBounds::index, 4),
      Field(&OutOfBounds::size, 3), Field(&OutOfBounds::file, EndsWith("basics.cpp")),
      Field(&OutOfBounds::line, kernels::store.info().where.line)));
  EXPECT_THAT([&] { done.wait(); }, names_it);
  EXPECT_THAT([&] { done.wait(); }, names_it);
  EXPECT_THAT(buffer.read().get(), ElementsAre(1, 1, 1, 1, 1, 1));
}

TEST_P(Faults, BelongToTheirOwnSubmission) {
  auto buffer = device().buffer<int>(2);
  std::array done{store(buffer, 0, 1), store(buffer, 7, 0), store(buffer, 1, 2), store(buffer, 8, 0)};
  EXPECT_THAT([&] { done[3].wait(); }, faults_at(8));
  EXPECT_NO_THROW(done[2].wait());
  EXPECT_THAT([&] { done[1].wait(); }, faults_at(7));
  EXPECT_NO_THROW(done[0].wait());
  EXPECT_THAT(buffer.read().get(), ElementsAre(1, 2));
}

TEST_P(Faults, BelongToTheirOwnRunOfARecording) {
  auto buffer = device().buffer<int>(1);
  auto states = device().buffer<uint32_t>(256);
  Param<uint32_t> index;
  auto commands = device().record();
  commands.launch(kernels::churn, 256, states, 2000);
  commands.launch(kernels::store, 1, buffer, index, 1);
  constexpr std::array<uint32_t, 8> indices{0, 5, 6, 0, 0, 7, 0, 8};
  for (int round = 0; round < 2; ++round) {
    std::vector<Future<>> runs;
    for (uint32_t next : indices) index.set(next), runs.push_back(device().submit(commands));
    for (size_t i = 0; i < runs.size(); ++i) {
      if (indices[i] == 0)
        EXPECT_NO_THROW(runs[i].wait()) << i;
      else
        EXPECT_THAT([&] { runs[i].wait(); }, faults_at(indices[i]));
    }
  }
}

TEST_P(Faults, ReachWhoeverReadsTheResults) {
  auto spoiled = device().buffer<int>(4), derived = device().buffer<int>(2);
  store(spoiled.slice(0, 2), 2, 1);
  auto commands = device().record();
  commands.copy(spoiled.slice(0, 2), derived);
  device().submit(commands);
  EXPECT_NO_THROW(spoiled.slice(2).read().wait());
  EXPECT_THAT([&] { derived.read().wait(); }, faults_at(2));
  EXPECT_NO_THROW(spoiled.read().wait());
}

TEST_P(Faults, InUnwatchedReplaysAreNotLost) {
  auto buffer = device().buffer<int>(1);
  Param<uint32_t> index;
  auto commands = device().record();
  commands.launch(kernels::store, 1, buffer, index, 1);
  for (uint32_t next : {0, 0, 3, 0, 0}) index.set(next), device().submit(commands);
  EXPECT_THAT([&] { buffer.read().wait(); }, faults_at(3));
}

TEST_P(Faults, DoNotPassToTheNextOwnerOfTheMemory) {
  store(device().buffer<int>(777), 777, 1);
  device().buffer<int>(1).read().wait();
  EXPECT_NO_THROW(device().buffer<int>(777).read().wait());
  EXPECT_THAT([&] { device().wait(); }, faults_at(777));
  EXPECT_NO_THROW(device().wait());
}

TEST_P(Faults, InManyThreadsReportOne) {
  auto buffer = device().buffer<int>(10);
  EXPECT_THAT([&] { run(kernels::offset, 1'000'000, buffer, buffer, 1); },
              Throws<OutOfBounds>(Field(&OutOfBounds::index, Gt(9))));
}

TEST_P(Faults, ThatNobodyHearsOfAreLogged) {
  const test::Notices notices;
  {
    Device own = Device::open(GetParam().id, {Feature::atomic64, Feature::subgroups});
    auto commands = own.record();
    commands.launch(kernels::store, 1, own.buffer<int>(1), 31, 0);
    own.submit(commands);
  }
  EXPECT_THAT(notices, testing::Contains(testing::HasSubstr("kernel store used index 31")));
}

}  // namespace
}  // namespace treadle
