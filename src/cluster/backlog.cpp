#include "cluster/backlog.hpp"

#include <algorithm>
#include <ranges>

namespace treadle::remote {

bool Backlog::add(Piece piece) {
  std::lock_guard lock(mutex_);
  if (closed_ || piece.count == 0) return !closed_;
  piece.worker ? changed_.notify_all() : changed_.notify_one();
  queue_for(piece).push_back(std::move(piece));
  return true;
}

void Backlog::put_back(std::span<const Piece> pieces) {
  if (pieces.empty()) return;
  std::lock_guard lock(mutex_);
  for (const Piece& piece : pieces | std::views::reverse)
    closed_ ? piece.call->cancel(pool_closed) : queue_for(piece).push_front(piece);
  changed_.notify_all();
}

std::optional<Piece> Backlog::take(size_t worker, Appetite appetite, Clock::duration patience) {
  std::unique_lock lock(mutex_);
  Queue& own = own_[worker];
  ++idle_;
  changed_.wait_for(lock, patience, [&] { return closed_ || has_work(own) || has_work(shared_); });
  std::optional<Piece> piece;
  if (!own.empty())
    piece = cut(own, appetite.most);
  else if (!shared_.empty())
    piece = cut(shared_, share(appetite));
  --idle_;
  if (!shared_.empty()) changed_.notify_one();
  return piece;
}

std::optional<Piece> Backlog::take_ahead(Appetite appetite) {
  std::lock_guard lock(mutex_);
  if (idle_ > 0 || !has_work(shared_) || shared_.front().runs_alone()) return {};
  return cut(shared_, share(appetite));
}

void Backlog::note_absent(size_t worker, const std::string& cause) {
  std::lock_guard lock(mutex_);
  absent_[worker] = true;
  while (has_work(own_[worker])) cut(own_[worker], SIZE_MAX).fail(cause);
  if (std::ranges::contains(absent_, false)) return;
  while (has_work(shared_)) cut(shared_, SIZE_MAX).fail(cause);
}

void Backlog::note_present(size_t worker) {
  std::lock_guard lock(mutex_);
  absent_[worker] = false;
}

void Backlog::close() {
  std::lock_guard lock(mutex_);
  closed_ = true;
  const auto cancel = [&](Queue& queue) {
    while (has_work(queue)) queue.front().call->cancel(pool_closed);
  };
  cancel(shared_);
  std::ranges::for_each(own_, cancel);
  changed_.notify_all();
}

// The piece is about to join that queue.
Backlog::Queue& Backlog::queue_for(const Piece& piece) {
  if (piece.worker) return own_[*piece.worker];
  shared_items_ += piece.count;
  return shared_;
}

bool Backlog::has_work(Queue& queue) {
  for (; !queue.empty() && queue.front().call->ready(); queue.pop_front())
    if (&queue == &shared_) shared_items_ -= queue.front().count;
  return !queue.empty();
}

Piece Backlog::cut(Queue& queue, size_t most) {
  Piece& front = queue.front();
  Piece piece = front.part(0, front.suspect ? 1 : std::min(most, front.count));
  front.first += piece.count;
  front.count -= piece.count;
  if (front.count == 0) queue.pop_front();
  if (&queue == &shared_) shared_items_ -= piece.count;
  return piece;
}

// Idle workers split what there is. Otherwise pieces shrink as the queue does, so that all finish together.
size_t Backlog::share(Appetite appetite) const {
  const auto among = [&](size_t workers) { return (shared_items_ + workers - 1) / workers; };
  return std::min(appetite.most, idle_ > 1 ? among(idle_) : std::max(appetite.least, among(own_.size())));
}

}  // namespace treadle::remote
