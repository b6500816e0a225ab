#include <treadle/buffer.hpp>

#include <algorithm>
#include <string>

#include <treadle/error.hpp>

#include "runtime/pinned.hpp"
#include "runtime/queue.hpp"

namespace treadle {
namespace {

/// Transfers go in pieces of this size, so that the host copies one while the bus carries another. It takes some
/// 200 µs, beside which a submission costs little. A long transfer loses little by starting later, and doubles it.
constexpr size_t piece_bytes = size_t{8} << 20;

/// Submits what `record(recording, place, first)` records for each piece of `region`.
Future<> transfer(const char* operation, const detail::Region& region, size_t host_bytes, auto record) {
  detail::check_same_size(operation, "the host's range", host_bytes, region.bytes);
  Future<> done;
  if (region.bytes == 0) return done;
  detail::Queue& queue = *region.storage->queue;
  size_t step = queue.traits.is_host ? region.bytes : region.bytes < 32 * piece_bytes ? piece_bytes : 2 * piece_bytes;
  try {
    for (size_t first = 0; first < region.bytes; first += step) {
      auto recording = queue.record();
      record(queue, *recording, detail::Place(region).part(first, std::min(step, region.bytes - first)), first);
      done = queue.submit(recording, done);
      queue.recycle(std::move(recording));
    }
  } catch (...) {
    // The caller gets no future, and may free the destination of the pieces that are on their way.
    if (done.completion()) queue.drain_quietly();
    throw;
  }
  return done;
}

/// `host`, if it suits `region` and that one's device reaches it. A small write is better copied than waited for.
std::optional<detail::Place> pinned_for(const detail::Region& region, std::span<const std::byte> host) {
  constexpr size_t least_bytes = size_t{256} << 10;
  if (host.size() != region.bytes || host.size() < least_bytes) return {};
  return detail::find_pinned(*region.storage->queue, host);
}

Future<> copy_directly(const detail::Region& region, const detail::Place& source, const detail::Place& destination) {
  detail::Queue& queue = *region.storage->queue;
  auto recording = queue.record();
  recording->copy(source, destination);
  return queue.submit(recording);
}

}  // namespace

void detail::check_range(const char* operation, const char* argument, size_t first, size_t count, size_t size) {
  if (first > size || count > size - first)
    throw ShapeError(
        operation, argument,
        "takes " + std::to_string(count) + " from " + std::to_string(first) + ", of " + std::to_string(size));
}

size_t detail::checked_reach(std::span<const size_t> extents, std::span<const size_t> strides, size_t available) {
  if (std::ranges::count(extents, size_t{0}) != 0) return 0;
  size_t reach = 1;
  bool overflow = false;
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    overflow |= strides[axis] != 0 && extents[axis] - 1 > (SIZE_MAX - reach) / strides[axis];
    reach += (extents[axis] - 1) * strides[axis];
  }
  if (overflow || reach > available)
    throw ShapeError("view", "extents",
                     "and strides reach " + (overflow ? "past 2^64" : std::to_string(reach)) + " elements, of " +
                         std::to_string(available));
  return reach;
}

bool AnyBuffer::overlaps(const AnyBuffer& other) const {
  const detail::Region &a = region_, &b = other.region_;
  if (std::max(a.address, b.address) >= std::min(a.address + a.bytes, b.address + b.bytes)) return false;
  // The same memory may have been adopted twice, and then has two owners.
  return a.storage == b.storage || (a.storage && b.storage && a.storage->queue == b.storage->queue);
}

AnyBuffer AnyBuffer::part(size_t first, size_t count, size_t element_size) const {
  detail::check_range("slice", "range", first, count, region_.bytes / element_size);
  return AnyBuffer({region_.storage, region_.address + first * element_size, count * element_size});
}

void AnyBuffer::check_element(size_t size, size_t alignment) const {
  if (region_.bytes % size != 0)
    throw ShapeError(
        "as", "buffer",
        "of " + std::to_string(region_.bytes) + " bytes is no whole number of elements of " + std::to_string(size));
  if (!empty() && region_.address % alignment != 0)
    throw ShapeError("as", "buffer", "is not aligned to " + std::to_string(alignment) + " bytes");
}

void AnyBuffer::write_bytes(std::span<const std::byte> source) const {
  if (const auto pinned = pinned_for(region_, source)) return copy_directly(region_, *pinned, region_).wait();
  transfer("write", region_, source.size(), [&](auto& queue, auto& recording, const auto& piece, size_t first) {
    auto values = source.subspan(first, piece.range.bytes);
    if (queue.traits.is_host)
      recording.copy(values, piece);  // it is over before this returns
    else
      recording.write(queue, piece, values);
  });
}

Future<> AnyBuffer::read_bytes(std::span<std::byte> destination, std::shared_ptr<void> owner) const {
  if (const auto pinned = pinned_for(region_, destination)) return copy_directly(region_, region_, *pinned);
  return transfer("read", region_, destination.size(),
                  [&](auto& queue, auto& recording, const auto& piece, size_t first) {
                    recording.read(queue, piece, destination.subspan(first, piece.range.bytes));
                    recording.kept.push_back(owner);
                  });
}

}  // namespace treadle
