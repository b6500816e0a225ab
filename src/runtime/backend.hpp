// What a back end must do. Pooling, ordering, lifetimes, checks and errors are the runtime's.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include <treadle/device_info.hpp>
#include <treadle/error.hpp>

#include "bundle/abi.hpp"
#include "bundle/bundle.hpp"

namespace treadle::detail {

/// Where memory lies: on the device, or on the host where both can reach it.
enum class Placement { device, host };

/// Every allocation is aligned to this: the most that a Vulkan driver may ask of a uniform buffer.
inline constexpr size_t memory_alignment = 256;

/// One allocation from a driver.
struct Memory {
  virtual ~Memory() = default;
  /// As kernels see it.
  uint64_t address = 0;
  /// As the host sees it, if it does.
  std::byte* host = nullptr;
};

/// Part of a `Memory`. Without one it is the user's host memory, at address `offset`.
struct Range {
  const Memory* memory = nullptr;
  uint64_t offset = 0, bytes = 0;

  uint64_t address() const { return memory ? memory->address + offset : offset; }
  std::byte* host() const { return memory ? memory->host + offset : reinterpret_cast<std::byte*>(offset); }
  Range part(uint64_t first, uint64_t count) const { return {memory, offset + first, count}; }
};

/// A kernel that is loaded on a device.
struct Program {
  Program(const KernelInfo& info, const bundle::Image& image) : info(info), image(image) {}
  virtual ~Program() = default;
  /// Throws if the back end cannot pass the arguments in `block`. It is asked before a launch is recorded.
  virtual void check_arguments(const std::byte* /*block*/) const {}
  const KernelInfo& info;
  const bundle::Image& image;
  /// Whether the kernel after it may start while the one before it still runs.
  bool admits_early = false;
};

/// The threads in one of a kernel's workgroups.
inline uint64_t threads_in_group(const KernelInfo& kernel) {
  return uint64_t{kernel.group_size[0]} * kernel.group_size[1] * kernel.group_size[2];
}

/// Refuses a kernel, at its line, for wanting more of `what` than a device has.
Unsupported past_limit(const KernelInfo& kernel, const char* what, uint64_t wanted, uint64_t limit);

/// Runs `groups` workgroups, or as many as the three words in `counts` say if it is not empty.
struct Launch {
  const Program* program;
  /// The offset of its argument block among the script's.
  size_t block;
  std::array<uint32_t, 3> groups;
  uint32_t shared_bytes;
  Range counts;
  /// Whether its arguments were planned for this device, so that they would mean something else on another.
  bool tied = false;
};

/// Copies between ranges of one size that do not overlap.
struct Copy {
  Range source, destination;
};

/// Repeats a word over a range whose ends are aligned to it.
struct Fill {
  Range destination;
  uint32_t word;
};

/// Notes the time.
struct Stamp {
  uint32_t index;
};

/// One step of a script. Only a back end that asks for `Traits::barriers` gets the flags.
struct Command {
  std::variant<Launch, Copy, Fill, Stamp> action;
  /// Whether it is the first of its stage, and so all earlier stages must finish first.
  bool barrier = false;
  /// Whether the driver should get the commands from here on as a new batch, so that no watchdog fires.
  bool cut = false;
  /// The commands of a batch run in the order of their stages, and those of one stage overlap.
  uint32_t stage = UINT32_MAX;
};

/// What a back end keeps with a script: a graph, command buffers, timers.
struct Prepared {
  virtual ~Prepared() = default;
};

/// Recorded commands.
struct Script {
  /// The unit that argument blocks are stored in.
  struct alignas(abi::block_alignment) Line {
    std::byte bytes[abi::block_alignment];
  };

  std::byte* block(size_t offset) { return reinterpret_cast<std::byte*>(blocks.data()) + offset; }
  size_t block_bytes() const { return blocks.size() * sizeof(Line); }

  std::vector<Command> commands;
  std::vector<Line> blocks;
  /// For `Traits::blocks_on_device`: room for the blocks, and for `abi::max_block_bytes` after them.
  Range device_blocks;
  uint32_t timestamps = 0;
  /// How often it has been submitted. Only argument blocks change after the first time.
  uint64_t runs = 0;
  std::unique_ptr<Prepared> prepared;
};

/// One run of a script.
struct Submission {
  Script& script;
  /// Copies and fills that must finish before the script starts.
  std::span<const Command> prelude;
  /// The launches, by index, whose blocks have changed since the script last ran.
  std::span<const uint32_t> changed;
  /// Whether the script must wait for all earlier submissions.
  bool barrier;
  /// For `Traits::faults_by_copy`: a copy to the host that follows the script, unless it is empty.
  Copy report;
};

/// A point in a device's work. Any thread may ask about it; both calls throw `DeviceLost` if that is so.
struct Fence {
  virtual ~Fence() = default;
  virtual bool done() = 0;
  virtual void wait() = 0;
};

/// How back ends differ, as far as the runtime cares.
struct Traits {
  /// The device is the host: it reaches the user's memory, and `submit` returns when the work is done.
  bool is_host = false;
  /// Commands overlap unless a barrier parts them.
  bool barriers = false;
  /// A fence costs nothing, so that every submission can have one.
  bool free_fences = false;
  /// Kernels read their argument blocks from device memory, at multiples of `memory_alignment`.
  bool blocks_on_device = false;
  /// A program is loaded for one size of dynamic workgroup memory.
  bool sized_programs = false;
  /// Kernels cannot reach host memory, so they write a fault over its claim: see `Submission::report`.
  bool faults_by_copy = false;
  /// No kernel may read one part of an allocation through one binding and write another, so the pool never divides one.
  bool lone_blocks = false;
};

/// One open device. The runtime makes one call to `submit`, `fence` or `seconds_between` at a time, and destroys
/// nothing that unfinished work uses.
class Backend {
 public:
  explicit Backend(Traits traits) : traits(traits) {}
  virtual ~Backend() = default;

  /// Null if there is not enough.
  virtual std::unique_ptr<Memory> allocate(size_t bytes, Placement placement) = 0;
  /// Loads an image that the device supports. `shared_bytes` is for `Traits::sized_programs`.
  virtual std::unique_ptr<Program> load(const KernelInfo& info, const bundle::Image& image, uint32_t shared_bytes) = 0;
  virtual void submit(const Submission& submission) = 0;
  /// The end of all that has been submitted, after which the host sees what it wrote to host memory.
  virtual std::shared_ptr<Fence> fence() = 0;
  /// The time between two stamps of a script that has finished.
  virtual double seconds_between(const Script& script, uint32_t from, uint32_t to) = 0;
  /// Another queue on the same device, whose copies overlap this one's kernels; null where there is no such thing.
  virtual std::unique_ptr<Backend> open_sibling(const DeviceInfo& /*info*/) { return nullptr; }

  /// Makes a call to this back end or one of its fences, and notes whether that shows the device to be lost.
  decltype(auto) noting_loss(auto call) {
    try {
      return call();
    } catch (const DeviceLost&) {
      is_lost = true;
      throw;
    }
  }

  const Traits traits;
  /// Once it is set, opening the device gives another back end.
  std::atomic<bool> is_lost = false;
};

/// A device that a back end has found.
struct Candidate {
  DeviceInfo info;
  /// Takes `info` less the features that are switched off, and may adjust what depends on them.
  std::function<std::unique_ptr<Backend>(DeviceInfo&)> open;
};

/// Gives a driver's handle back, unless the driver is gone: in a forked child, or once the process is exiting.
class Cleanup {
 public:
  Cleanup() = default;
  Cleanup(const Cleanup&) = delete;
  Cleanup& operator=(const Cleanup&) = delete;
  ~Cleanup();
  /// Steps run last to first.
  void add(std::function<void()> step) { steps_.push_back(std::move(step)); }

 private:
  std::vector<std::function<void()>> steps_;
};

/// Calls `visit(first, count)` for each part of a launch of `groups`, none of which is larger than `limit`.
void for_each_part(const std::array<uint32_t, 3>& groups, const std::array<uint32_t, 3>& limit, auto visit) {
  auto part = [&](uint64_t first, int axis) { return uint32_t(std::min<uint64_t>(groups[axis] - first, limit[axis])); };
  for (uint64_t z = 0; z < groups[2]; z += limit[2])
    for (uint64_t y = 0; y < groups[1]; y += limit[1])
      for (uint64_t x = 0; x < groups[0]; x += limit[0])
        visit(std::array{uint32_t(x), uint32_t(y), uint32_t(z)}, std::array{part(x, 0), part(y, 1), part(z, 2)});
}

/// Joins lambdas into one visitor.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace treadle::detail
