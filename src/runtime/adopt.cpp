#include <treadle/error.hpp>
#include <treadle/interop.hpp>

#include "runtime/queue.hpp"

namespace treadle {
namespace {

struct Adopted : detail::Allocation {
  detail::Memory memory;
  std::shared_ptr<void> owner;
};

}  // namespace

AnyBuffer adopt(const Device& device, void* address, size_t bytes, std::shared_ptr<void> owner) {
  const bool on_host = device.queue()->traits.is_host;
  if (!on_host && !device.features().has(Feature::cuda))
    throw Unsupported("adopting memory", "a back end that takes addresses", "cpu or cuda", device.info().backend);
  if (bytes == 0) return {};
  if (!address) throw ShapeError("adopt", "address", "is null");
  const auto start = reinterpret_cast<uintptr_t>(address);
  auto adopted = std::make_shared<Adopted>();
  adopted->memory.address = start;
  adopted->memory.host = on_host ? static_cast<std::byte*>(address) : nullptr;
  adopted->range = {&adopted->memory, 0, bytes};
  adopted->owner = std::move(owner);
  return AnyBuffer({std::make_shared<detail::Storage>(device.queue(), std::move(adopted)), start, bytes});
}

}  // namespace treadle
