// How the runtime calls compiled code. Stored bundles depend on every layout here.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace treadle::abi {

// A kernel receives one argument block: a `Header`, then each parameter in the host's layout at its reflected offset.
//
// CUDA:   the block is the one parameter of `Image::entry`, by value. Dynamic workgroup memory is the launch's.
// Vulkan: the block is a uniform buffer at set 0, binding 0, of the entry "main". Buffers are reached by device
//         address. Specialisation constant 0 is the size in bytes of the dynamic workgroup memory.
// OpenCL: `Image::entry` takes the block (see `opencl_block_by_value`), a buffer for each of `Image::bindings`, and
//         the dynamic workgroup memory. Addresses are made up: see `offset_bits`.
// CPU:    see `CpuEntry`.

/// The start of every argument block.
struct Header {
  /// Workgroups in the whole launch. An indirect dispatch copies these twelve bytes from its buffer.
  std::array<uint32_t, 3> group_count;
  uint32_t dynamic_shared_bytes;
  /// Threads left out of the last workgroup on each axis; zero for a kernel with a declared group.
  std::array<uint32_t, 3> trim;
  /// Copied into `Fault::launch`.
  uint32_t launch;
  /// Added to the hardware's group index, so that a launch too large for a device can go in parts.
  std::array<uint32_t, 3> first_group;
  /// Always zero, which no optimiser can know.
  uint32_t zero;
  /// The address of a 32-bit word in device memory. The thread that turns it from 0 to 1 writes the `Fault`.
  uint64_t fault_claim;
  /// The address of a `Fault` that the host can read, or else `fault_claim` again: the claim is then its `site`.
  uint64_t fault;
};

/// A span inside an argument block. One of fixed extent is its address alone.
struct Span {
  uint64_t address;
  uint64_t count;
};

/// The first failed bounds check.
struct Fault {
  /// One more than an index into the kernel's `sites`; zero when nothing failed.
  uint32_t site;
  uint32_t launch;
  /// Where the access began, in bytes from the start of the buffer or array.
  int64_t offset;
  /// The size of that buffer or array in bytes.
  uint64_t size;
};

/// What `Header::fault_claim` leads to in a kernel that prints.
struct Log {
  /// What each print's values follow.
  struct Heading {
    /// An index into the kernel's `prints`.
    uint32_t print;
    uint32_t launch;
    std::array<uint32_t, 3> thread;
  };
  /// The most words that one print's values take.
  static constexpr uint32_t most_values = 128;
  /// A print that starts below this is written whole, and the rest are dropped. The log then takes just under 1 MiB.
  static constexpr uint32_t capacity = (1 << 18) - 2 * most_values;

  Fault claim;
  /// How many words have been handed out.
  uint32_t used;
  uint32_t words[capacity + sizeof(Heading) / sizeof(uint32_t) + most_values];
};

/// The largest argument block: what every CUDA driver accepts.
inline constexpr size_t max_block_bytes = 4096;

/// A block's size is a multiple of 16, and its address a multiple of this.
inline constexpr size_t block_alignment = 64;

/// Where a driver reveals no addresses, this many low bits of one are an offset into an allocation, and the rest say
/// which. The back end binds that allocation, and the kernel adds the offset.
inline constexpr unsigned offset_bits = 40;
inline constexpr uint64_t offset_mask = (uint64_t{1} << offset_bits) - 1;

/// Whether an OpenCL kernel takes its block by value, within the 1024 bytes of parameters that every device allows, or
/// as a constant buffer. Aligning the block may cost some drivers 16 bytes.
constexpr bool opencl_block_by_value(size_t block_bytes, size_t bindings) {
  return block_bytes + (bindings + 3) * sizeof(uint64_t) <= 1024;
}

/// A CPU image is position-independent code and constants with no imports and no relocations, run from a page boundary;
/// its first byte is this function. It runs groups `[first, last)` of the launch, counted x fastest, ignoring
/// `Header::first_group`. `scratch` is the caller's own, aligned to 64: `Image::scratch_bytes`, then the dynamic
/// workgroup memory. On x86-64 it follows System V's calling convention, whatever the system.
#ifdef _WIN32
using CpuEntry = __attribute__((sysv_abi)) void(const std::byte* block, uint64_t first, uint64_t last,
                                                std::byte* scratch);
#else
using CpuEntry = void(const std::byte* block, uint64_t first, uint64_t last, std::byte* scratch);
#endif

/// One thread of a debug image's launch.
struct DebugThread {
  enum class Event : uint32_t {
    access,   ///< it has just made the access of `site`, numbered as in `Fault`, `offset` bytes into `memory`
    barrier,  ///< it is to wait for its group
    fence,
    fault,  ///< it is about to report one
  };
  std::array<uint32_t, 3> local_id, group_id;
  /// Aligned to 64: `Image::scratch_bytes`, then the dynamic workgroup memory.
  std::byte* shared;
  void (*notify)(DebugThread* thread, Event event, uint32_t site, std::byte* memory, int64_t offset);
};

/// A debug image is a shared object with this function, under the name `debug_entry`. It runs one thread.
using DebugEntry = void(const std::byte* block, DebugThread* thread);
inline constexpr const char* debug_entry = "treadle_thread";

}  // namespace treadle::abi
