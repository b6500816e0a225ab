// Groups that run at once and write to each other's workgroup memory. Use these behind `Feature::sm_90a`.
#pragma once

#include <treadle/kernel/cuda/sm90.hpp>

namespace treadle::sm90 {

/// Makes a cluster of each `Size` groups along x, whose count must be a multiple of that.
template <size_t Size>
void run_in_clusters() {
  native::emit<native::Text(".reqnctapercluster ") + native::number<Size>()>();
}

/// Says that this thread has started: a group's memory may be written only once it runs.
inline void announce_to_cluster() { native::emit<"barrier.cluster.arrive.relaxed;">(); }

/// Arrives at the cluster's barrier, which will make this thread's writes visible.
inline void arrive_in_cluster() { native::emit<"barrier.cluster.arrive;">(); }

/// Waits until every thread of the cluster has made one of those two calls.
inline void wait_for_cluster() { native::emit<"barrier.cluster.wait;">(); }

/// Writes four words to an address from `in_group`.
inline void store_in_cluster(SharedAddress to, const std::array<uint32_t, 4>& words) {
  native::emit<"st.shared::cluster.v4.b32 [$0], {$1};">(native::in(to), native::in(words));
}

/// Starts such a write, whose 16 bytes count toward a barrier of the same group.
inline void send_in_cluster(SharedAddress to, const std::array<uint32_t, 4>& words, Barrier done) {
  native::emit<"st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [$0], {$1}, [$2];">(
      native::in(to), native::in(words), native::in(done.address));
}

}  // namespace treadle::sm90
