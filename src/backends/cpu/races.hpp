// Finds races in a launch whose threads take turns, from the accesses that a debug image tells of.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "runtime/backend.hpp"

namespace treadle::detail {

/// Two accesses are in order if one thread made them, a barrier of their group parts them, or the first thread passed
/// a fence in between. The last is generous, so that code which hands data over by atomics is never accused.
class RaceCheck {
 public:
  /// Watches the workgroup memory `shared`, and the buffers of `block` that the kernel writes.
  RaceCheck(const Program& program, const std::byte* block, std::span<const std::byte> shared);

  /// Groups run one after another.
  void start_group();
  /// Every thread of the group has arrived or returned.
  void pass_barrier() { barrier_time_ = ++time_; }
  /// Threads are numbered through the whole launch, a group at a time.
  void pass_fence(uint32_t thread);
  /// Notes an access that has just been made at `address`. If it makes the first race, gives a fault with the earlier
  /// site above `abi::offset_bits` in its offset, and the earlier and the later thread as the halves of its size.
  std::optional<abi::Fault> access(uint32_t thread, uint32_t site, const std::byte* address, int64_t offset);

 private:
  struct Mark {
    /// A site of zero stands for no access.
    uint32_t site = 0, thread = 0, time = 0;
  };
  /// The history of `grain_` bytes.
  struct Cell {
    Mark write;
    /// The latest, and one by another thread.
    std::array<Mark, 2> reads;
    std::array<std::byte, sizeof(uint32_t)> written{};
  };

  Cell* cell_at(const std::byte* address);
  bool conflicts(const Mark& earlier, const Mark& later) const;
  std::optional<Mark> update(Cell& cell, const Mark& mark, std::span<const std::byte> bytes) const;

  const Program& program_;
  const uint32_t group_threads_;
  size_t grain_ = sizeof(Cell::written);
  std::span<const std::byte> shared_;
  std::vector<std::pair<uint64_t, uint64_t>> written_;
  std::vector<Cell> shared_cells_;
  /// Cells for buffers, by the page.
  std::unordered_map<uint64_t, std::vector<Cell>> pages_;
  uint32_t time_ = 0, group_time_ = 0, barrier_time_ = 0;
  /// The time before which a fence has published all that a thread, or a whole group, did.
  std::unordered_map<uint32_t, uint32_t> thread_fences_, group_fences_;
  bool found_ = false, full_ = false;
};

}  // namespace treadle::detail
