#include "orchestrate/job.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <treadle/error.hpp>

namespace treadle::detail {

void fix_params(Arguments& arguments) {
  while (!arguments.params().empty()) {
    const auto [offset, param] = arguments.params().back();
    std::lock_guard lock(Cell::mutex);
    arguments.set_bytes(offset, param.cell()->bytes);
  }
}

Job::Job(Arguments& arguments, const Grid& threads, bool overwrites, size_t expected_calls)
    : first_((fix_params(arguments), arguments)),
      lines_((arguments.block().size() + sizeof(Script::Line) - 1) / sizeof(Script::Line)) {
  blocks_.reserve(expected_calls * lines_);
  shared_bytes_.reserve(expected_calls);
  bindings_.reserve(expected_calls * arguments.bindings().size());
  add(arguments, threads, overwrites);
}

void Job::add(Arguments& arguments, const Grid& threads, bool overwrites) {
  const KernelInfo& info = arguments.info();
  const std::span spans = arguments.bindings().first(info.buffers.size());
  if (&arguments.decoded() != &kernel())
    throw ShapeError(kernel().info.name, "a batch", "has a call of another kernel: " + info.name);
  if (calls() != 0 && spans.size() != arguments.bindings().size())
    throw ShapeError(info.name, "a batch", "takes no buffers but those of spans");
  check_extents(arguments);
  fix_params(arguments);
  const Grid grid = settle_grid(arguments, threads);
  const abi::Header header = header_for_threads(info, grid);

  blocks_.resize(blocks_.size() + lines_);
  std::memcpy(block(calls()), arguments.block().data(), arguments.block().size());
  std::memcpy(block(calls()), &header, sizeof header);
  shared_bytes_.push_back(grid.shared_bytes);
  size_t longest = 1;
  for (const Binding& binding : spans) {
    bindings_.push_back(binding);
    longest = std::max(longest, binding.region.bytes / binding.span->element_size);
  }
  size_ += std::sqrt(static_cast<double>(longest) * grid.x * grid.y * grid.z);
  overwrites_ &= overwrites;
}

size_t Job::shared_bytes() const { return std::ranges::max(shared_bytes_); }

void Job::rebind(size_t binding, Region region) {
  std::byte* place = block(binding / kernel().info.buffers.size()) + bindings_[binding].span->offset;
  std::memcpy(place, &region.address, sizeof region.address);
  bindings_[binding].region = std::move(region);
}

std::shared_ptr<Queue> Job::home() const {
  for (std::span<const Binding> some : {std::span(bindings_), first_.bindings()})
    for (const Binding& binding : some)
      if (binding.region.storage) return binding.region.storage->queue;
  return nullptr;
}

bool Job::is_unaliased() const {
  std::vector<Access> accesses;
  accesses.reserve(bindings_.size());
  for (const auto& [region, span, writes] : bindings_)
    if (region.bytes != 0) accesses.push_back({region.address, region.address + region.bytes, true, writes});
  std::ranges::sort(accesses, {}, &Access::begin);
  uint64_t used_to = 0, written_to = 0;
  for (const Access& access : accesses) {
    if (access.begin < (access.writes ? used_to : written_to)) return false;
    used_to = std::max(used_to, access.end);
    if (access.writes) written_to = access.end;
  }
  return true;
}

bool Job::is_at_home() const { return has_hidden_buffers() || std::ranges::none_of(bindings_, is_host_range); }

Load Job::load(const Queue* device) const {
  Load load{std::max(size_, 1.0)};
  for (const auto& [region, span, writes] : bindings_) {
    if (region.storage ? region.storage->queue.get() == device : device && device->traits.is_host) continue;
    load.moved += static_cast<double>(region.bytes) * ((span->reads || (writes && !overwrites_)) + writes);
  }
  return load;
}

void Job::record(Queue& queue, Recording& recording) {
  Arguments arguments = first_;
  const size_t spans = kernel().info.buffers.size();
  for (size_t call = 0; call < calls(); ++call) {
    for (const Binding& binding : std::span(bindings_).subspan(call * spans, spans))
      arguments.set_buffer(binding.span->offset, AnyBuffer(binding.region));
    std::memcpy(arguments.block().data(), block(call), arguments.block().size());
    check_bindings(arguments, queue, queue.traits.is_host);
    recording.launch(queue, arguments, header(call), shared_bytes_[call]);
  }
}

bool Job::launches_as(const Job& other) const {
  return &kernel() == &other.kernel() && shared_bytes_ == other.shared_bytes_ &&
         std::memcmp(blocks_.data(), other.blocks_.data(), std::span(blocks_).size_bytes()) == 0;
}

}  // namespace treadle::detail
