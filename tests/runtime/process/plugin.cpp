// A library that keeps a device and a buffer in statics, which are made before any driver starts and so die after it.
#include <optional>

#include "increment.treadle.hpp"

namespace {
std::optional<treadle::Device> device;
treadle::Buffer<int> buffer;
}  // namespace

/// Returns 1, and leaves work in flight.
extern "C" int use_device(const char* name) {
  device = treadle::Device::open(name);
  buffer = device->buffer<int>(1 << 20);
  auto commands = device->record();
  commands.launch(kernels::increment, buffer.size(), buffer);
  device->submit(commands);
  int first = buffer.slice(0, 1).read().then([](const auto& values) { return values[0]; }).get();
  for (int i = 0; i < 10; ++i) device->submit(commands);
  return first;
}
