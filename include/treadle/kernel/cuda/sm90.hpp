// Hopper's copy engine, barriers and warpgroup products. Use them behind `Feature::sm_90a`.
#pragma once

#include <treadle/kernel/cuda/overlap.hpp>
#include <treadle/kernel/cuda/sm80.hpp>

namespace treadle::sm90 {

using sm80::SharedAddress;

/// The four warps that issue a `wgmma` together.
inline constexpr uint32_t warpgroup_size = 4 * sm80::warp_size;

/// Gives up all but `Count` registers in each thread of the warpgroup.
template <size_t Count>
void release_registers() {
  native::emit<native::Text("setmaxnreg.dec.sync.aligned.u32 ") + native::number<Count>() + native::Text(";")>();
}

/// Waits until each thread of the warpgroup can have `Count` registers.
template <size_t Count>
void claim_registers() {
  native::emit<native::Text("setmaxnreg.inc.sync.aligned.u32 ") + native::number<Count>() + native::Text(";")>();
}

/// Lets the copy engine and the tensor cores see what this thread has written to workgroup memory.
inline void publish_shared() { native::emit<"fence.proxy.async.shared::cta;">(); }

/// This group's number in its cluster.
inline uint32_t cluster_rank() {
  uint32_t rank = 0;
  native::emit<"mov.u32 $0, %cluster_ctarank;">(native::out(rank));
  return rank;
}

/// Waits for every thread of the cluster, and makes their new barriers visible to each other.
inline void cluster_barrier() {
  native::emit<"fence.mbarrier_init.release.cluster; barrier.cluster.arrive.relaxed; barrier.cluster.wait;">();
}

/// The same place in the memory of the cluster's group number `rank`.
inline SharedAddress in_group(SharedAddress own, uint32_t rank) {
  SharedAddress far = 0;
  native::emit<"mapa.shared::cluster.u32 $0, $1, $2;">(native::out(far), native::in(own), native::in(rank));
  return far;
}

/// Eight bytes of workgroup memory that count arrivals and bytes copied, in phases of alternating parity.
struct Barrier {
  SharedAddress address;

  void initialize(uint32_t arrivals) const {
    native::emit<"mbarrier.init.shared::cta.b64 [$0], $1;">(native::in(address), native::in(arrivals));
  }
  /// The barrier may be another group's.
  void arrive() const { native::emit<"mbarrier.arrive.shared::cluster.b64 _, [$0];">(native::in(address)); }
  /// Arrives, and holds the phase open until copies have brought `bytes`.
  void arrive_expecting(uint32_t bytes) const {
    native::emit<"mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], $1;">(native::in(address), native::in(bytes));
  }
  /// Waits for the end of the phase with this parity. A new barrier has just ended a phase of parity 1.
  void wait(uint32_t parity) const {
    native::emit<
        "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [$0], $1; "
        "@!done bra again; }">(native::in(address), native::in(parity));
  }
};

/// A place in a tensor of three dimensions, the contiguous one first.
using Coordinates = std::array<uint32_t, 3>;

/// Starts fetching a tensor map, which is among the kernel's arguments.
inline void prefetch_map(const void* map) { native::emit<"prefetch.tensormap [$0];">(native::in(map)); }

/// Starts copying one of the map's boxes into workgroup memory, with zeros past the tensor's edges.
inline void load_box(SharedAddress to, const void* map, const Coordinates& from, Barrier done) {
  native::emit<"cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [$0], [$1, {$2}], [$3];">(
      native::in(to), native::in(map), native::in(from), native::in(done.address));
}

/// The same to that place, and that barrier, in both groups of a pair.
inline void load_box_for_pair(SharedAddress to, const void* map, const Coordinates& from, Barrier done) {
  native::emit<
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
      "[$0], [$1, {$2}], [$3], $4;">(native::in(to), native::in(map), native::in(from), native::in(done.address),
                                     native::in(uint16_t{0b11}));
}

/// Starts copying the same tap, `across` and `down` from the corner, of each of a run of windows in a batch of images.
/// `first` is the channel, column, row and image of the first window's corner; the map says how the others follow.
inline void load_pixels(SharedAddress to, const void* map, const std::array<uint32_t, 4>& first, uint16_t across,
                        uint16_t down, Barrier done) {
  native::emit<
      "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes "
      "[$0], [$1, {$2}], [$3], {$4, $5};">(native::in(to), native::in(map), native::in(first), native::in(done.address),
                                           native::in(across), native::in(down));
}

/// Starts copying one of the map's boxes out of workgroup memory, as far as the tensor's edges. It writes 16 bytes at a
/// time, even past the end of a row.
inline void store_box(const void* map, const Coordinates& to, SharedAddress from) {
  native::emit<"cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [$0, {$1}], [$2]; cp.async.bulk.commit_group;">(
      native::in(map), native::in(to), native::in(from));
}

/// Waits until all but this thread's last `Pending` boxes have been read out of workgroup memory.
template <size_t Pending>
void wait_for_stores() {
  native::emit<native::Text("cp.async.bulk.wait_group.read ") + native::number<Pending>() + native::Text(";")>();
}

/// Writes four 8 x 8 matrices, each of whose rows is named by one lane.
inline void store_matrices(SharedAddress row, const sm80::Fragment& fragment) {
  native::emit<"stmatrix.sync.aligned.m8n8.x4.shared.b16 [$0], {$1};">(native::in(row), native::in(fragment));
}

/// The `wgmma` descriptors of four successive steps of 16 along K.
using Descriptors = std::array<uint64_t, 4>;

/// Describes successive panels whose rows run along K or across it, and have 128 bytes or, swizzled to suit, 64.
inline Descriptors describe(SharedAddress panels, bool k_major, uint32_t row_bytes = sm80::panel_row_bytes) {
  // In units of 16 bytes: the start at bit 0, the distance between panels at 16 and between groups of 8 rows at 32.
  const uint32_t low = (panels & 0x3ffff) / 16 | (k_major ? 1 : sm80::panel_bytes / 16) << 16;
  const uint32_t high = 8 * row_bytes / 16 | (row_bytes == sm80::panel_row_bytes ? 1U : 2U) << 30;
  const uint32_t step = k_major ? 2 : row_bytes;
  const auto at = [&](uint32_t i) { return uint64_t{high} << 32 | (low + i * step); };
  return {at(0), at(1), at(2), at(3)};
}

/// The instruction for a 64 x `Width` x 16 product.
template <class T, size_t Width>
inline constexpr auto product_name =
    native::Text("wgmma.mma_async.sync.aligned.m64n") + native::number<Width>() + native::Text("k16.f32.") +
    sm80::type_name<T> + native::Text(".") + sm80::type_name<T>;

/// Starts four steps of a product. Each is `Head`, the descriptors and `Tail`, which names the predicate `add`.
template <native::Text Head, native::Text Tail, size_t Width>
void start_steps(float* sums, const Descriptors& left, const Descriptors& right, bool add) {
  using native::in, native::Text;
  native::emit<Text("{ .reg .pred add; setp.ne.u32 add, $9, 0; wgmma.fence.sync.aligned; ") +
               (Head + Text("$1, $2") + Tail) + (Text("; mov.pred add, 1; ") + Head + Text("$3, $4") + Tail) +
               (Text("; ") + Head + Text("$5, $6") + Tail) + (Text("; ") + Head + Text("$7, $8") + Tail) +
               Text("; wgmma.commit_group.sync.aligned; }")>(
      native::Operand<'+', float, Width / 2>{sums}, in(left[0]), in(right[0]), in(left[1]), in(right[1]), in(left[2]),
      in(right[2]), in(left[3]), in(right[3]), in(uint32_t{add}));
}

/// Starts a 64 x `Width` x 64 product, which is added to the `Width / 2` floats at `sums` or replaces them. They lie in
/// each warp as for successive calls of `sm80::mma`. Nothing may touch them until `finish_products`.
template <class T, size_t Width, bool LeftKMajor, bool RightKMajor>
void start_product(float* sums, const Descriptors& left, const Descriptors& right, bool add) {
  using native::number, native::Text;
  static constexpr auto head = product_name<T, Width> + Text(" {$0}, ");
  static constexpr auto tail = Text(", add, 1, 1, ") + number<!LeftKMajor>() + Text(", ") + number<!RightKMajor>();
  start_steps<head, tail, Width>(sums, left, right, add);
}

/// Waits for every product but the one started last.
inline void finish_earlier_products() { native::emit<"wgmma.wait_group.sync.aligned 1;">(); }

/// Waits for every product, after which the `Count` floats at `sums` hold their results.
template <size_t Count>
void finish_products(float* sums) {
  native::emit<"wgmma.wait_group.sync.aligned 0;">(native::Operand<'+', float, Count>{sums});
}

/// One thread's place in a ring of stages that a producer fills and consumers drain.
class Pipeline {
 public:
  /// The workgroup memory that the barriers of one stage take.
  static constexpr uint32_t stage_barrier_bytes = 16;

  /// This thread releases stages to the producer of the cluster's group number `rank`.
  Pipeline(SharedAddress barriers, uint32_t stages, uint32_t rank)
      : barriers_(barriers), released_(in_group(barriers + 8, rank)), stages_(stages) {}

  /// Call from each thread before a barrier of the whole group. `consumers` arrivals release a stage, and
  /// `writers` arrivals fill it along with the producer's copies.
  void initialize(uint32_t thread, uint32_t consumers, uint32_t writers = 0) const {
    if (thread >= stages_) return;
    filled(thread).initialize(1 + writers);
    drained(thread).initialize(consumers);
    publish_shared();
  }

  uint32_t stage() const { return stage_; }
  /// Moves on by at most a whole ring.
  void advance(uint32_t count = 1) {
    stage_ += count;
    if (stage_ >= stages_) stage_ -= stages_, parity_ ^= 1;
  }

  /// For the producer: waits until the stage is free, and returns the barrier for copies that total `bytes`.
  Barrier acquire(uint32_t bytes) const {
    wait_until_free();
    filled(stage_).arrive_expecting(bytes);
    return filled(stage_);
  }

  /// The two halves of that, for threads that also write to the stage.
  void wait_until_free() const { drained(stage_).wait(parity_ ^ 1); }
  Barrier filled() const { return filled(stage_); }

  /// For a consumer: waits until the stage is full.
  void wait() const { filled(stage_).wait(parity_); }
  /// For a consumer: hands a stage back.
  void release(uint32_t stage) const { Barrier{released_ + stage * stage_barrier_bytes}.arrive(); }

  /// For the producer: waits until every stage is free, after which no other group touches these barriers.
  void close() {
    for (uint32_t i = 0; i < stages_; ++i, advance()) wait_until_free();
  }

 private:
  Barrier filled(uint32_t stage) const { return {barriers_ + stage * stage_barrier_bytes}; }
  Barrier drained(uint32_t stage) const { return {filled(stage).address + 8}; }

  SharedAddress barriers_, released_;
  uint32_t stages_, stage_ = 0, parity_ = 0;
};

}  // namespace treadle::sm90
