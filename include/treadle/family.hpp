// What the library's families of operations share.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include <treadle/device.hpp>
#include <treadle/tensor.hpp>

namespace treadle {

/// What a family promises about the last bits of its results.
enum class Mode : uint8_t {
  /// The variant may depend on the whole shape.
  fast,
  /// A row's bits are the same on every run on one device and driver, whatever else is in the batch.
  deterministic,
};

/// The base of each family. One is made once for a device, and any number of threads may then use it at once.
///
/// An operation takes the commands to record into, its options, its inputs and last its output, which it returns. An
/// output that is left out is taken from the device's pool. An operation that throws has recorded nothing.
class Family {
 public:
  explicit Family(Device device, Mode mode = Mode::fast) : device_(std::move(device)), mode_(mode) {}
  const Device& device() const { return device_; }
  Mode mode() const { return mode_; }

 private:
  Device device_;
  Mode mode_;
};

}  // namespace treadle
