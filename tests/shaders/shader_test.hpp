// What the tests of shaders share.
#pragma once

#include <vector>

#include "support/devices.hpp"

namespace treadle::test {

/// A test that runs shaders on each device.
class ShaderTest : public OnEachDevice {
 protected:
  /// Runs a kernel over `threads`, and waits.
  void launch(auto kernel, Grid threads, const auto&... arguments) const {
    auto commands = device().record();
    commands.launch(kernel, threads, arguments...);
    device().submit(commands).get();
  }

  /// A buffer of `values`.
  template <class T>
  Buffer<T> buffer(const std::vector<T>& values) const {
    return device().upload(values);
  }

  /// What a buffer holds, as numbers of type `T`.
  template <class T>
  static std::vector<T> read(const auto& buffer) {
    return buffer.template as<T>().read().get();
  }
};

}  // namespace treadle::test
