#include "cluster/crew.hpp"

namespace treadle {
namespace remote {

Crew::Crew(std::shared_ptr<Session> session, const WorkerOptions& options, Setup setup,
           std::vector<std::unique_ptr<bridge::Actor>> actors)
    : session_(std::move(session)),
      shift_{.options = options,
             .setup = std::move(setup),
             .backlog = Backlog(actors.size()),
             .worker_with_room = [this](size_t bytes) { return worker_with_room(bytes); }} {
  for (auto& actor : actors) lanes_.emplace_back(shift_, lanes_.size(), std::move(actor));
  try {
    std::vector<std::future<void>> opened;
    opened.reserve(lanes_.size());
    for (Lane& lane : lanes_) opened.push_back(lane.open());
    for (auto& each : opened) each.get();
  } catch (...) {
    close();
    throw;
  }
}

void Crew::close() {
  std::call_once(closed_, [&] {
    for (Lane& lane : lanes_) lane.close();
    shift_.backlog.close();
    for (Lane& lane : lanes_) lane.join();
  });
}

std::optional<size_t> Crew::worker_with_room(size_t bytes) const {
  const auto best = std::ranges::max_element(lanes_, {}, [](const Lane& lane) { return lane.info().free_memory; });
  if (best->info().free_memory < bytes) return {};
  return best - lanes_.begin();
}

}  // namespace remote

size_t AnyWorkerPool::size() const { return crew_->lanes_.size(); }

std::vector<WorkerInfo> AnyWorkerPool::workers() const {
  return {std::from_range, crew_->lanes_ | std::views::transform(&remote::Lane::info)};
}

size_t AnyWorkerPool::worker_of(const std::string& key) const { return std::hash<std::string>{}(key) % size(); }

void AnyWorkerPool::close() { crew_->close(); }

std::shared_ptr<detail::Completion> AnyWorkerPool::submit(std::unique_ptr<remote::Items> items,
                                                          const CallOptions& options) const {
  auto call = std::make_shared<remote::PoolCall>(std::move(items), options);
  const auto worker = options.key.transform([&](const std::string& key) { return worker_of(key); });
  if (!crew_->shift_.backlog.add({.call = call, .count = call->size(), .worker = worker, .keyed = worker.has_value()}))
    throw InvalidState("the pool of " + crew_->shift_.setup.recipe + " was used after close");
  return call;
}

size_t AnyWorkerPool::batch_size() const { return crew_->shift_.batch_size; }

}  // namespace treadle
