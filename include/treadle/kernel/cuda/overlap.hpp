// From compute capability 9.0, a kernel starts while the one before it runs. On other devices these do nothing.
#pragma once

#include <treadle/kernel/native.hpp>
#include <treadle/kernel/target.hpp>

namespace treadle::overlap {

/// Waits for the kernel before this one. Every kernel starts so, unless it makes this call itself: then each thread
/// must, before it touches a buffer that is not `Commands::is_settled`.
inline void wait_for_earlier_kernel() {
  if (target::has(Feature::cuda)) native::emit<"/* wait for the earlier kernel */">();
}

/// Lets the next kernel's groups take free multiprocessors, once each group of this one has said so or ended. The wait
/// does that, unless the kernel makes this call itself.
inline void admit_next_kernel() {
  if (target::has(Feature::cuda)) native::emit<"/* admit the next kernel */">();
}

/// Starts bringing memory to the second-level cache. That holds what is right whenever it is read, so this need not
/// wait.
inline void prefetch(const void* address) {
  if (target::has(Feature::cuda)) native::emit<"prefetch.global.L2 [$0];">(native::in(address));
}

}  // namespace treadle::overlap
