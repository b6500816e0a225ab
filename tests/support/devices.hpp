// Tests that run on every device.
//
//   using Scan = treadle::test::OnEachDevice;
//   TREADLE_ON_EACH_DEVICE(Scan);
//   TEST_P(Scan, AddsUp) { auto x = device().upload(...); }
//
// A back end with no device shows as skipped, unless TREADLE_TEST_REQUIRE names it: then it fails. The word
// "validation" there switches on Vulkan's validation layer. Any message from that layer fails the test.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <ostream>
#include <string>
#include <vector>

#include <treadle/treadle.hpp>

namespace treadle::test {

/// A device, perhaps with features switched off so that it runs the code meant for older ones.
struct Configuration {
  /// The last part of the tests' names.
  std::string label;
  std::string backend, id;
  Features without;
  friend std::ostream& operator<<(std::ostream& stream, const Configuration& self) { return stream << self.label; }
};

/// Whether TREADLE_TEST_REQUIRE has the word `name`.
bool is_required(std::string_view name);

/// Every device present, each older form that it can run, and one entry for each back end that has no device.
const std::vector<Configuration>& configurations();

/// The fixture of a test that runs on each configuration.
class OnEachDevice : public testing::TestWithParam<Configuration> {
 protected:
  void SetUp() override;
  void TearDown() override;
  /// The device under test.
  const Device& device() const { return *device_; }

 private:
  const Device* device_ = nullptr;
};

}  // namespace treadle::test

#define TREADLE_ON_EACH_DEVICE(suite)                                                   \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(treadle::test::configurations()), \
                           testing::PrintToStringParamName())
