// The items that wait for a worker.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "cluster/call.hpp"

namespace treadle::remote {

/// How many items a worker would take at once: with fewer it would mostly wait for messages, and with more others might
/// wait for it.
struct Appetite {
  size_t least = 1, most = 1;
};

/// A queue that all workers take from when they have room, so that the quick ones do more, and one for each worker's
/// own.
class Backlog {
 public:
  explicit Backlog(size_t workers) : own_(workers), absent_(workers) {}

  size_t workers() const { return own_.size(); }

  /// Adds a piece at the back. False if it is closed.
  bool add(Piece piece);
  /// Returns pieces to the front, in their order.
  void put_back(std::span<const Piece> pieces);
  /// The next piece for a worker that has none, if there is one within `patience`.
  std::optional<Piece> take(size_t worker, Appetite appetite, Clock::duration patience);
  /// One more for a worker that is busy, unless it should go to another or run alone.
  std::optional<Piece> take_ahead(Appetite appetite);

  /// Fails what waits for this worker; and if all the others are absent too, everything.
  void note_absent(size_t worker, const std::string& cause);
  void note_present(size_t worker);
  /// Cancels the calls that wait, and those that are put back later.
  void close();

 private:
  using Queue = std::deque<Piece>;

  Queue& queue_for(const Piece& piece);
  /// Drops pieces of calls that have ended from the front, and says whether there is another.
  bool has_work(Queue& queue);
  Piece cut(Queue& queue, size_t most);
  size_t share(Appetite appetite) const;

  std::mutex mutex_;
  std::condition_variable changed_;
  Queue shared_;
  std::vector<Queue> own_;
  std::vector<bool> absent_;
  size_t shared_items_ = 0, idle_ = 0;
  bool closed_ = false;
};

/// Why the calls of a closed pool are cancelled.
inline constexpr const char* pool_closed = "the pool was closed";

}  // namespace treadle::remote
