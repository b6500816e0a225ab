// Written programs give on every device what the host compiler gives.

// NOLINTBEGIN(bugprone-suspicious-include): the host's build of the kernels
#include "kernels/core_language.cpp"
#include "kernels/signatures.cpp"
#include "kernels/standard_library.cpp"
// NOLINTEND(bugprone-suspicious-include)

#include "core_language.treadle.hpp"
#include "differential/compare.hpp"
#include "signatures.treadle.hpp"
#include "standard_library.treadle.hpp"
#include "support/devices.hpp"

namespace {

using namespace differential;

using Corpus = treadle::test::OnEachDevice;
TREADLE_ON_EACH_DEVICE(Corpus);

void on_host(const std::function<void()>& kernel) { treadle::test::run_on_host({group_count, group_size}, kernel); }

void check_nested(const treadle::Device& device, auto kernel, auto scale) {
  const Memory host;
  const std::span first(host.halves), second = first.subspan(100);
  const Record& record = host.records[0];
  std::vector<int64_t> expected(thread_count), actual(thread_count);
  on_host([&] { nested(record.three, {true, {{{first, -3}, {second, 5}}}, expected}, record.six, scale, record); });
  treadle::run(device, kernel, thread_count, record.three, {true, {{{first, -3}, {second, 5}}}, actual}, record.six,
               scale, record);
  EXPECT_EQ(actual, expected);
}

TEST_P(Corpus, CoreLanguage) { expect_as_on_host(device(), kernels::core_programs, core_programs); }

TEST_P(Corpus, Doubles) {
  if (!device().features().has(treadle::Feature::f64)) GTEST_SKIP() << "the device lacks f64";
  expect_as_on_host(device(), kernels::double_programs, double_programs);
  expect_as_on_host(device(), kernels::promoting_programs, promoting_programs);
  check_nested(device(), kernels::nested_f64, 2.5);
}

TEST_P(Corpus, StandardLibrary) { expect_as_on_host(device(), kernels::library_programs, library_programs); }

TEST_P(Corpus, ArgumentsMayAlias) {
  Memory host;
  const auto buffer = device().upload(host.a);
  on_host([&] { aliased(host.a, host.a, host.a); });
  treadle::run(device(), kernels::aliased, thread_count, buffer, buffer, buffer);
  EXPECT_EQ(buffer.read().get(), host.a);
}

TEST_P(Corpus, FortyBuffers) {
  Memory host;
  std::array<std::span<const uint32_t>, 39> host_inputs;
  std::array<treadle::Span<const uint32_t>, 39> inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    host_inputs[i] = std::span(host.input).subspan(3 * i, thread_count + i);
    inputs[i] = device().upload(host_inputs[i]);
  }
  const auto out = device().upload(host.a);
  on_host([&] { forty_buffers(host_inputs, host.a); });
  treadle::run(device(), kernels::forty_buffers, thread_count, inputs, out);
  EXPECT_EQ(out.read().get(), host.a);
}

TEST_P(Corpus, StructsOfSpansAndSmallStructs) { check_nested(device(), kernels::nested_f32, 2.5F); }

TEST_P(Corpus, StridedViews) {
  Memory host;
  const treadle::mdspan<const uint32_t, 3> in{host.input, {3, 8, 10}, {100, 1, 9}};
  std::vector<uint32_t> actual = host.a;
  on_host([&] { sum_planes(in, {host.a, {8, 10}, {23, 2}}); });
  treadle::run(device(), kernels::sum_planes, thread_count, in, treadle::mdspan<uint32_t, 2>{actual, {8, 10}, {23, 2}});
  EXPECT_EQ(actual, host.a);
}

}  // namespace
