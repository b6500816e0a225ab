// What the tests of debugging share.
#pragma once

#include <filesystem>
#include <string>

#include "support/devices.hpp"
#include "support/outcomes.hpp"
#include "support/scratch.hpp"

namespace treadle::test {

/// What kernels print while `work` runs.
std::string printed_by(auto work) {
  std::string text;
  set_print([&](std::string_view part) { text += part; });
  struct Restore {
    ~Restore() { set_print({}); }
  } restore;
  work();
  return text;
}

/// A shell command that runs one of the tests in this program that only other tests run.
inline std::string subject(const std::string& name) {
  return "'" + std::filesystem::read_symlink("/proc/self/exe").string() +
         "' --gtest_also_run_disabled_tests --gtest_filter=DISABLED_Subject." + name;
}

}  // namespace treadle::test
