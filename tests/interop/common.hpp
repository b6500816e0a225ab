// What the tests of each kind of handle share.
#pragma once

#include "guests.treadle.hpp"
#include "support/devices.hpp"

namespace treadle::test {

/// Submits the addition of `amount` to each of `values`.
inline Future<> increase(const Device& device, const Buffer<int>& values, int amount) {
  Commands commands = device.record();
  commands.launch(kernels::increase, values.size(), values, amount);
  return device.submit(commands);
}

/// Matches a call that throws a `Kind` with `text` in its message.
template <class Kind>
auto refuses(const char* text) {
  return testing::ThrowsMessage<Kind>(testing::HasSubstr(text));
}

/// A call, as one type, so that each matcher is compiled once.
using Call = std::function<void()>;

}  // namespace treadle::test
