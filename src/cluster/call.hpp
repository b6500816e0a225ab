// One call to a pool, from when it is made until its last item is settled.
#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>

#include <treadle/cluster/worker_pool.hpp>

namespace treadle::remote {

using Clock = std::chrono::steady_clock;

/// Finishes when each item has an output or a failure, or at once if it is cancelled or out of time.
class PoolCall final : public detail::Completion {
 public:
  PoolCall(std::unique_ptr<Items> items, const CallOptions& options);

  bool ready() override;
  void wait() override;

  size_t size() const { return size_; }
  /// Lends the items to `use`, after which `settled` more of them are done with. An error from it ends the call, and
  /// gives false. Only the holder of an unsettled item may call it.
  bool with_items(size_t settled, const std::function<void(Items&)>& use);
  /// Ends it with `Cancelled`, unless it has ended.
  void cancel(const char* why);

 private:
  void end(std::exception_ptr error);

  std::unique_ptr<Items> items_;
  const size_t size_;
  std::atomic<size_t> unsettled_;
  const Clock::time_point began_ = Clock::now();
  const std::optional<Seconds> timeout_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> ended_;
  std::exception_ptr error_;
  std::stop_callback<std::function<void()>> watch_;
};

/// Some neighbouring items of a call. Each unsettled item is in exactly one piece, so none is lost or delivered twice.
struct Piece {
  std::shared_ptr<PoolCall> call;
  size_t first = 0, count = 0;
  /// The worker that must run it.
  std::optional<size_t> worker;
  bool keyed = false;
  /// It may have killed or stalled a worker, so its items run one at a time.
  bool suspect = false;
  size_t failures = 0;

  /// Whether its worker must have nothing else in hand.
  bool runs_alone() const { return keyed || suspect; }
  /// Its items from `offset` on, `length` of them.
  Piece part(size_t offset, size_t length) const;
  /// Settles its items as failures.
  void fail(const std::string& cause) const;
};

}  // namespace treadle::remote
