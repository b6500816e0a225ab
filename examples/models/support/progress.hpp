// A percentage on standard error.
#pragma once

#include <cstdint>
#include <exception>
#include <iostream>
#include <string>
#include <utility>

namespace models {

/// Shows how far a job has come, on one line.
class Progress {
 public:
  explicit Progress(std::string job) : job_(std::move(job)) {}
  Progress(const Progress&) = delete;
  ~Progress() {
    if (shown_ >= 0) std::cerr << '\r' << job_ << (std::uncaught_exceptions() == 0 ? ": done\n" : ": failed\n");
  }

  /// Notes that `done` bytes of `total` are.
  void show(uint64_t done, uint64_t total) {
    const int percent = total == 0 ? 0 : static_cast<int>(100 * done / total);
    if (std::exchange(shown_, percent) != percent) std::cerr << '\r' << job_ << ": " << percent << '%' << std::flush;
  }

 private:
  std::string job_;
  int shown_ = -1;
};

}  // namespace models
