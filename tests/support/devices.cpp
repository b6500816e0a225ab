#include "support/devices.hpp"

#include <cstdlib>
#include <iostream>
#include <map>

namespace treadle::test {
namespace {

// Whether the device is one that its back end refuses, beside another that it can use.
bool is_passed_over(const Configuration& wanted) {
  bool others = false;
  for (const DeviceInfo& info : Device::list(wanted.backend)) {
    if (info.usable && info.id == wanted.id) return false;
    others |= info.usable;
  }
  return others;
}

// Opening a GPU takes a third of a second, so each stays open until the last test is over.
std::map<std::string, Device> open_devices;

class CloseDevices : public testing::Environment {
  void TearDown() override { open_devices.clear(); }
};

// A device that has `needs` also runs without `without`.
struct OlderForm {
  const char* suffix;
  Feature needs;
  Features without;
};

constexpr OlderForm older_forms[] = {
    {"_avx2", Feature::avx512, {Feature::avx512}},
    {"_baseline", Feature::avx2, {Feature::avx512, Feature::avx2}},
    {"_sm_50", Feature::sm_80, {Feature::sm_90a, Feature::sm_80}},
};

}  // namespace

bool is_required(std::string_view name) {
  const char* required = std::getenv("TREADLE_TEST_REQUIRE");
  return required && std::string_view(required).find(name) != std::string_view::npos;
}

const std::vector<Configuration>& configurations() {
  static const std::vector<Configuration> all = [] {
    std::vector<Configuration> found;
    std::map<std::string, int> counts;
    for (const DeviceInfo& info : Device::list()) {
      int index = counts[info.backend]++;
      std::string label = index == 0 ? info.backend : info.backend + "_" + std::to_string(index);
      found.push_back({label, info.backend, info.id, {}});
      for (const OlderForm& form : older_forms)
        if (info.usable && info.features.has(form.needs))
          found.push_back({label + form.suffix, info.backend, info.id, form.without});
    }
    return found;
  }();
  return all;
}

void OnEachDevice::SetUp() {
  const Configuration& wanted = GetParam();
  try {
    if (!open_devices.contains(wanted.label))
      open_devices.emplace(wanted.label, Device::open(wanted.id, wanted.without));
  } catch (const Unsupported& error) {
    if (is_required(wanted.backend) && !is_passed_over(wanted)) FAIL() << error.what();
    GTEST_SKIP() << error.what();
  }
  device_ = &open_devices.at(wanted.label);
}

// A fault that a test did not expect fails that test, and not the next one.
void OnEachDevice::TearDown() {
  if (device_) EXPECT_NO_THROW(device_->wait());
}

}  // namespace treadle::test

int main(int argc, char** argv) {
  using namespace treadle;
  if (test::is_required("validation")) putenv(const_cast<char*>("TREADLE_VULKAN_VALIDATION=1"));
  set_log([](LogLevel level, std::string_view message) {
    if (level == LogLevel::validation)
      ADD_FAILURE() << message;
    else
      std::cerr << message << '\n';
  });
  testing::InitGoogleMock(&argc, argv);
  testing::AddGlobalTestEnvironment(new test::CloseDevices);
  return RUN_ALL_TESTS();
}
