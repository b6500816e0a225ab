#include <treadle/operation.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <condition_variable>
#include <experimental/scope>
#include <list>
#include <mutex>
#include <thread>

#include <treadle/log.hpp>

#include "orchestrate/task.hpp"
#include "runtime/unlocked.hpp"

namespace treadle {

InvalidInput::InvalidInput(const std::string& operation, Validation found, std::optional<size_t> item)
    : Error(fmt::format("{}: {} is invalid: {}{}{}", operation, item ? fmt::format("item {}", *item) : "the input",
                        found.message, found.message.empty() || found.errors.empty() ? "" : ": ",
                        fmt::join(found.errors, "; "))),
      validation(std::move(found)),
      item(item) {}

void throw_if_cancelled(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Cancelled("the call was cancelled");
}

void detail::wait_quietly(Completion& work) noexcept {
  try {
    work.wait();
  } catch (...) {  // NOLINT(bugprone-empty-catch): its future still has the error
  }
}

/// An operation's calls, and how far its life has got.
class AnyOperation::State : public std::enable_shared_from_this<State> {
 public:
  explicit State(size_t concurrency) : concurrency_(std::max<size_t>(concurrency, 1)) {}

  /// Queues `work`, to run with no other call if it `initializes`.
  std::shared_ptr<detail::Completion> add(const std::string& id, const char* name, bool initializes,
                                          std::stop_token stop, Work work) {
    auto call = std::make_shared<Call>(initializes);
    auto task = std::make_shared<detail::Task>(
        [self = shared_from_this(), call, work = std::move(work)] mutable { self->run(*call, std::move(work)); });
    call->watch.emplace(std::move(stop), [self = shared_from_this(), raw = call.get()] { self->cancel(*raw); });
    std::lock_guard lock(mutex);
    if (closed_) throw InvalidState(fmt::format("{}: {} was called after close", id, name));
    if (!initializes && !initialized && initializing_ == 0)
      throw InvalidState(fmt::format("{}: {} was called before initialize", id, name));
    waiting_.emplace_back(call, task);
    initializing_ += initializes;
    call->stop.stop_requested() ? admit(std::prev(waiting_.end())) : advance();
    return task;
  }

  /// Refuses new calls, and ends those that are left. Only the first caller gets true, and must then call `closed`;
  /// the others wait for that.
  bool close(const std::string& id) {
    std::unique_lock lock(mutex);
    const auto here = std::this_thread::get_id();
    if (closer_ == here) return false;
    if (std::ranges::any_of(running_, [&](const auto& entry) { return entry.call->thread == here; }))
      throw InvalidState(id + ": close was called from one of its own calls, which it would wait for");
    if (std::exchange(closed_, true)) return changed_.wait(lock, [&] { return !closer_; }), false;
    closer_ = here;
    // Destructors come here, so this allocates nothing. Each list may change while the lock is let go.
    const auto goes_on = [](const Entry& entry) { return !entry.call->stop.stop_requested(); };
    for (;;) {
      const auto next = waiting_.empty() ? std::ranges::find_if(running_, goes_on) : std::prev(waiting_.end());
      if (waiting_.empty() && next == running_.end()) break;
      Call& call = *next->call;
      (detail::Unlocked(lock), cancel(call));
    }
    while (!running_.empty() || !ended_.empty()) {
      const Entry entry = running_.empty() ? ended_.front() : running_.front();
      if (running_.empty()) ended_.pop_front();
      (detail::Unlocked(lock), entry.task->finish());
    }
    return true;
  }

  void closed() {
    std::lock_guard lock(mutex);
    closer_.reset();
    changed_.notify_all();
  }

  bool is_open() const { return initialized && !closed_; }
  bool is_busy() const { return !running_.empty() || !waiting_.empty(); }

  /// Guards all but the calls' own work.
  std::mutex mutex;
  bool initialized = false;
  /// Totals over the calls so far.
  double elements = 0, output_bytes = 0, seconds = 0;

 private:
  struct Call {
    bool initializes;
    std::stop_source stop;
    std::thread::id thread;
    std::optional<std::stop_callback<std::function<void()>>> watch;
  };
  struct Entry {
    std::shared_ptr<Call> call;
    std::shared_ptr<detail::Task> task;
  };

  static const Call* call_of(const Entry& entry) { return entry.call.get(); }

  void run(Call& call, Work work) {
    std::unique_lock lock(mutex);
    call.thread = std::this_thread::get_id();
    lock.unlock();
    std::exception_ptr error;
    try {
      throw_if_cancelled(call.stop.get_token());
      work(call.stop.get_token());
    } catch (...) {
      error = std::current_exception();
    }
    work = nullptr;
    lock.lock();
    initializing_ -= call.initializes;
    const auto own = std::ranges::find(running_, &call, call_of);
    closed_ ? ended_.splice(ended_.end(), running_, own) : void(running_.erase(own));
    advance();
    if (error) std::rethrow_exception(error);
  }

  /// A call that has not started ends at once, without waiting its turn.
  void cancel(Call& call) {
    call.stop.request_stop();
    std::lock_guard lock(mutex);
    auto found = std::ranges::find(waiting_, &call, call_of);
    if (found != waiting_.end()) admit(found);
  }

  void advance() {
    auto alone = [](const Entry& entry) { return entry.call->initializes; };
    while (!waiting_.empty() && running_.size() < concurrency_ &&
           (running_.empty() || (!alone(waiting_.front()) && std::ranges::none_of(running_, alone))))
      admit(waiting_.begin());
  }

  void admit(std::list<Entry>::iterator entry) {
    running_.splice(running_.end(), waiting_, entry);
    entry->task->release();
  }

  const size_t concurrency_;
  std::condition_variable changed_;
  /// Calls move from one to the next. The last keeps those that end during `close`, which waits for their futures.
  std::list<Entry> waiting_, running_, ended_;
  size_t initializing_ = 0;
  bool closed_ = false;
  /// The thread that is closing it.
  std::optional<std::thread::id> closer_;
};

AnyOperation::AnyOperation(std::string id, std::string display_name, size_t concurrency)
    : id_(std::move(id)),
      display_name_(display_name.empty() ? id_ : std::move(display_name)),
      state_(std::make_shared<State>(concurrency)) {}

AnyOperation::~AnyOperation() {
  if (std::lock_guard lock(state_->mutex); !state_->is_busy()) return;
  log_message(LogLevel::warning, id_ + " was destroyed with calls left; its class's destructor must call close");
  close();
}

bool AnyOperation::is_initialized() const {
  std::lock_guard lock(state_->mutex);
  return state_->is_open();
}

Future<> AnyOperation::initialize(std::stop_token stop) {
  return Future<>(state_->add(id_, "initialize", true, std::move(stop), [this](std::stop_token token) {
    if (std::lock_guard lock(state_->mutex); state_->initialized) return;
    on_initialize(std::move(token));
    std::lock_guard lock(state_->mutex);
    state_->initialized = true;
  }));
}

Future<> AnyOperation::warm_up(std::stop_token stop) {
  return Future<>(start("warm_up", std::move(stop), [this](std::stop_token token) { on_warm_up(std::move(token)); }));
}

std::shared_ptr<detail::Completion> AnyOperation::start(const char* call, std::stop_token stop, Work work) {
  return state_->add(id_, call, false, std::move(stop),
                     [this, call, work = std::move(work)](std::stop_token token) mutable {
                       if (std::lock_guard lock(state_->mutex); !state_->initialized)
                         throw InvalidState(fmt::format("{}: {} followed an initialize that failed", id_, call));
                       work(std::move(token));
                     });
}

void AnyOperation::close() {
  if (!state_->close(id_)) return;
  const std::experimental::scope_exit finish([state = state_.get()] { state->closed(); });
  if (state_->initialized) on_close();
}

void AnyOperation::note_call(size_t elements, size_t output_bytes, Seconds time) {
  std::lock_guard lock(state_->mutex);
  state_->elements += static_cast<double>(elements);
  state_->output_bytes += static_cast<double>(output_bytes);
  state_->seconds += time.count();
}

Seconds AnyOperation::estimated_time(size_t size) const {
  std::lock_guard lock(state_->mutex);
  return Seconds(state_->seconds * static_cast<double>(size) / std::max(state_->elements, 1.0));
}

size_t AnyOperation::expected_output_bytes(size_t elements) const {
  std::lock_guard lock(state_->mutex);
  return static_cast<size_t>(state_->output_bytes * static_cast<double>(elements) / std::max(state_->elements, 1.0));
}

}  // namespace treadle
