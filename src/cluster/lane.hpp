// The traffic between a pool and one of its workers.
#pragma once

#include <deque>
#include <future>
#include <thread>

#include "cluster/backlog.hpp"
#include "cluster/bridge/bridge.hpp"
#include "cluster/messages.hpp"

namespace treadle::remote {

/// What the lanes of a pool share.
struct Shift {
  const WorkerOptions options;
  const Setup setup;
  Backlog backlog;
  /// What a worker last took at most.
  std::atomic<size_t> batch_size = 1;
  /// The worker with the most free memory, if that is at least so many bytes.
  std::function<std::optional<size_t>(size_t)> worker_with_room;
};

/// A thread that feeds one actor from the backlog, settles what comes back, and returns to the backlog what does not.
/// Ray's C++ API can only block for an answer, hence a thread each.
class Lane {
 public:
  Lane(Shift& shift, size_t index, std::unique_ptr<bridge::Actor> actor)
      : shift_(shift), index_(index), actor_(std::move(actor)) {}

  /// Starts the thread. The future is set when the worker is first ready, or with why it is not.
  std::future<void> open();
  /// Has the thread close the worker's operation and end the actor.
  void close() { thread_.request_stop(); }
  void join() { thread_ = {}; }
  WorkerInfo info() const;

 private:
  /// A piece that has been sent. One with no call only asks whether the worker is there.
  struct Flight {
    Piece piece;
    std::unique_ptr<bridge::Reply> reply;
    size_t bytes = 0;
    /// Whether the worker was known to be alive when it was sent.
    bool witnessed = false;
    /// When it became the oldest, and when the worker was asked to stop it.
    Clock::time_point began;
    std::optional<Clock::time_point> stopped;
    /// What has gone wrong that its items may be to blame for.
    std::string fault;
  };

  void serve(const std::stop_token& closing);
  std::optional<std::string> start(const std::stop_token& closing, const std::function<bool()>& keep_waiting);
  void await_replacement(const std::stop_token& closing);
  void work(const std::stop_token& closing);
  void finish();

  void fill();
  void send(const Piece& piece);
  bool supervise(Flight& flight);
  bool receive(Flight& flight);
  void settle(const Flight& flight, const Report& report, Decoder& outputs);
  void retry(Piece piece, const std::string& cause, bool counts, std::vector<Piece>& again) const;
  void abandon();
  void learn(size_t count, double seconds, size_t bytes);
  void note(const Report& report, size_t completed);

  Shift& shift_;
  const size_t index_;
  std::unique_ptr<bridge::Actor> actor_;
  std::deque<Flight> flights_;
  uint64_t sent_ = 0;
  Clock::time_point heard_;
  Appetite appetite_;
  Seconds item_time_ = Seconds::zero();
  mutable std::mutex mutex_;
  WorkerInfo info_;
  std::promise<void> opened_;
  std::jthread thread_;
};

}  // namespace treadle::remote
