#include "runtime/adopt.hpp"

#include <fmt/format.h>

#include <atomic>

#include <treadle/error.hpp>
#include <treadle/interop.hpp>

#include "runtime/lifetime.hpp"
#include "runtime/queue.hpp"

namespace treadle {
namespace {

struct Adopted : detail::Allocation {
  std::shared_ptr<void> owner;
  std::unique_ptr<detail::Memory> memory;
};

void require_pointers(const char* subject, const detail::Queue& queue) {
  if (!queue.traits.is_host && !queue.info.features.has(Feature::cuda))
    throw Unsupported(subject, "a back end that takes addresses", "cpu or cuda", queue.info.backend);
}

}  // namespace

AnyBuffer detail::adopt_memory(const Device& device, std::unique_ptr<Memory> memory, size_t offset, size_t bytes,
                               std::shared_ptr<void> owner) {
  const Range range{memory.get(), offset, bytes};
  auto adopted = std::make_shared<Adopted>(Allocation{range}, std::move(owner), std::move(memory));
  return AnyBuffer({std::make_shared<Storage>(device.queue(), std::move(adopted)), range.address(), bytes});
}

Device detail::adopt_backend(DeviceInfo info, std::unique_ptr<Backend> backend) {
  static std::atomic<size_t> count = 0;
  const std::string id = info.id = fmt::format("{}:joined-{}", info.backend, ++count);
  info.skipped = "it runs on the program's own handles";
  outlast_driver_state();
  return Device(share_queue(id, {}, std::make_shared<Queue>(std::move(info), std::move(backend))));
}

AnyBuffer adopt(const Device& device, void* address, size_t bytes, std::shared_ptr<void> owner) {
  require_pointers("adopting memory", *device.queue());
  if (bytes == 0) return {};
  if (!address) throw ShapeError("adopt", "address", "is null");
  auto memory = std::make_unique<detail::Memory>();
  memory->address = reinterpret_cast<uintptr_t>(address);
  if (bytes > UINTPTR_MAX - memory->address) throw ShapeError("adopt", "bytes", "reach past the last address");
  if (device.queue()->traits.is_host)
    memory->host = static_cast<std::byte*>(address);
  else
    detail::check_cuda_reaches(device, memory->address, bytes);
  return detail::adopt_memory(device, std::move(memory), 0, bytes, std::move(owner));
}

void* pointer_to(const AnyBuffer& buffer) {
  if (buffer.empty()) return nullptr;
  require_pointers("a pointer to a buffer", *buffer.region().storage->queue);
  return reinterpret_cast<void*>(buffer.region().address);
}

}  // namespace treadle
