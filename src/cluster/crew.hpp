// A pool's workers and what waits for them.
#pragma once

#include "cluster/lane.hpp"

namespace treadle::remote {

class Session;

/// The inside of a `WorkerPool`.
class Crew {
 public:
  /// Waits until each actor has made its operation, and throws if one cannot.
  Crew(std::shared_ptr<Session> session, const WorkerOptions& options, Setup setup,
       std::vector<std::unique_ptr<bridge::Actor>> actors);
  Crew(const Crew&) = delete;
  ~Crew() { close(); }

  void close();

 private:
  friend AnyWorkerPool;

  std::optional<size_t> worker_with_room(size_t bytes) const;

  std::shared_ptr<Session> session_;
  Shift shift_;
  std::deque<Lane> lanes_;
  std::once_flag closed_;
};

}  // namespace treadle::remote
