// <cooperative_groups.h>: the block, and tiles of up to a warp.
#pragma once
#pragma clang system_header

#include <functional>

#include <treadle/dialects/cuda/warp.hpp>

namespace cooperative_groups {

/// The block, or a run of a warp's lanes.
class thread_group {
 public:
  /// Zero stands for the block.
  explicit thread_group(unsigned lanes) : lanes_(lanes) {}
  unsigned size() const { return lanes_ != 0 ? lanes_ : treadle::dialects::group_threads(); }
  unsigned num_threads() const { return size(); }
  unsigned thread_rank() const { return treadle::dialects::group_rank() % size(); }
  void sync() const { lanes_ != 0 ? __syncwarp() : __syncthreads(); }

 private:
  unsigned lanes_;
};

struct thread_block : thread_group {
  thread_block() : thread_group(0) {}
  static void sync() { __syncthreads(); }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 group_dim() { return blockDim; }
  static dim3 dim_threads() { return blockDim; }
};

template <unsigned Size, class Parent = void>
class thread_block_tile : public thread_group {
  static_assert(Size <= warpSize && std::has_single_bit(Size), "a tile is a power of two of threads, up to 32");

 public:
  explicit thread_block_tile(unsigned parent_size) : thread_group(Size), parent_size_(parent_size) {}
  template <class Other>
  thread_block_tile(const thread_block_tile<Size, Other>& other) : thread_block_tile(other.meta_group_size() * Size) {}

  static constexpr unsigned size() { return Size; }
  static constexpr unsigned num_threads() { return Size; }
  unsigned meta_group_size() const { return (parent_size_ + Size - 1) / Size; }
  unsigned meta_group_rank() const { return treadle::dialects::group_rank() % parent_size_ / Size; }

  auto shfl(auto value, int source) const { return __shfl(value, source, Size); }
  auto shfl_up(auto value, int distance) const { return __shfl_up(value, distance, Size); }
  auto shfl_down(auto value, int distance) const { return __shfl_down(value, distance, Size); }
  auto shfl_xor(auto value, int mask) const { return __shfl_xor(value, mask, Size); }
  unsigned ballot(int condition) const {
    return __ballot(condition) >> (__lane_id() & -Size) & whole_warp >> (warpSize - Size);
  }
  int any(int condition) const { return ballot(condition) != 0; }
  int all(int condition) const { return ballot(!condition) == 0; }

 private:
  unsigned parent_size_;
};

/// The launch. Its blocks cannot wait for each other.
struct grid_group {
  static unsigned long long size() { return 1ULL * gridDim.x * gridDim.y * gridDim.z * thread_block().size(); }
  static unsigned long long num_threads() { return size(); }
  static unsigned long long thread_rank() {
    return ((1ULL * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * thread_block().size() +
           thread_block().thread_rank();
  }
  __attribute__((unavailable("blocks cannot wait for each other on every device"))) static void sync();
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
void sync(const auto& group) { group.sync(); }

template <unsigned Size, class Parent>
thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
  return thread_block_tile<Size, Parent>(parent.size());
}
inline thread_group tiled_partition(const thread_group&, unsigned size) {
  if (size > warpSize) TREADLE_FAULT(tile_larger_than_a_warp);
  return thread_group(size);
}

using std::bit_and;
using std::bit_or;
using std::bit_xor;
using std::plus;
template <class T>
struct less {
  T operator()(T a, T b) const { return b < a ? b : a; }
};
template <class T>
struct greater {
  T operator()(T a, T b) const { return a < b ? b : a; }
};

template <unsigned Size, class Parent, class T>
T reduce(const thread_block_tile<Size, Parent>& tile, T value, auto combine) {
  for (unsigned mask = Size / 2; mask > 0; mask /= 2) value = combine(value, tile.shfl_xor(value, mask));
  return value;
}

template <unsigned Size, class Parent, class T, class Combine = plus<T>>
T inclusive_scan(const thread_block_tile<Size, Parent>& tile, T value, Combine combine = {}) {
  for (unsigned distance = 1; distance < Size; distance *= 2) {
    const T earlier = tile.shfl_up(value, distance);
    if (tile.thread_rank() >= distance) value = combine(earlier, value);
  }
  return value;
}

template <unsigned Size, class Parent, class T, class Combine = plus<T>>
T exclusive_scan(const thread_block_tile<Size, Parent>& tile, T value, Combine combine = {}) {
  const T earlier = tile.shfl_up(inclusive_scan(tile, value, combine), 1);
  return tile.thread_rank() == 0 ? T{} : earlier;
}

}  // namespace cooperative_groups
