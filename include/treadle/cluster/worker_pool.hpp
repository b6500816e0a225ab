// The workers of one operation, used as if they were that operation.
#pragma once

#include <algorithm>
#include <deque>
#include <expected>
#include <generator>
#include <memory>
#include <optional>
#include <ranges>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include <treadle/cluster/encoding.hpp>
#include <treadle/operation.hpp>

namespace treadle {

/// How many workers to start, where, and how patient to be with them.
struct WorkerOptions {
  /// By default one for each GPU that is large enough, or with none of those as many as the cores and memory hold.
  std::optional<size_t> count;
  /// "cpu", or the back end to reach GPUs with. By default workers go to GPUs first, and the rest to CPUs.
  std::string backend;
  /// The cores that a CPU worker gets.
  size_t cores = 1;
  /// The bytes of its device that a worker gets, for what it keeps there and its items' `memory_requirements`. By
  /// default all of them.
  std::optional<size_t> memory;
  /// The most items that a worker is sent at once.
  size_t batch = 1024;
  /// How often an item may fail before it is reported.
  size_t attempts = 3;
  /// An item that runs for longer has failed once.
  std::optional<Seconds> item_timeout;
  /// A worker that is asked to stop, and has not after this long, is replaced.
  Seconds grace{5};
  /// How long a worker may take to start, or to be replaced.
  Seconds start_timeout{120};
};

/// Where a call runs, and what ends it early.
struct CallOptions {
  /// Items with the same key go to the same worker, and run one at a time in the order given.
  std::optional<std::string> key;
  /// Makes the call throw `Cancelled`.
  std::stop_token stop;
  /// Makes the call throw `TimedOut`. In a stream it counts from when each input is taken.
  std::optional<Seconds> timeout;
};

/// A call took longer than its timeout.
class TimedOut : public Error {
 public:
  using Error::Error;
};

/// An item has no output.
class ItemFailed : public Error {
 public:
  ItemFailed(size_t index, std::string cause)
      : Error("item " + std::to_string(index) + " failed: " + cause), index(index), cause(std::move(cause)) {}
  size_t index;
  std::string cause;
};

/// An item's output, or why it has none.
template <class Out>
using Outcome = std::expected<Out, ItemFailed>;

/// A worker, as last heard from.
struct WorkerInfo {
  std::string host;
  int process = 0;
  /// Such as "cpu" or "cuda:1".
  std::string device;
  /// Which of its node's GPUs Ray gave it.
  std::optional<size_t> gpu;
  /// The bytes of its device that are left for items.
  size_t free_memory = 0;
  /// False while it is being replaced.
  bool ready = false;
  /// How often it has been replaced, and so has lost its state.
  size_t restarts = 0;
  /// The outputs that it has delivered.
  size_t completed = 0;
};

namespace remote {

class Crew;

/// The inputs of a call, and the place for their outputs. Threads use it at once, for different items. If a member
/// throws, the call ends with that error.
class Items {
 public:
  virtual ~Items() = default;
  virtual size_t size() const = 0;
  virtual void write_input(size_t item, Encoder& to) const = 0;
  virtual void read_output(size_t item, Decoder& from) = 0;
  virtual void fail(size_t item, std::string cause) = 0;
};

template <class In, class Out>
struct OneItem final : Items {
  explicit OneItem(In input) : input(std::move(input)) {}
  size_t size() const override { return 1; }
  void write_input(size_t, Encoder& to) const override { to(input); }
  void read_output(size_t, Decoder& from) override { slot->emplace(from.next<Out>()); }
  void fail(size_t item, std::string cause) override { throw ItemFailed(item, std::move(cause)); }

  In input;
  std::shared_ptr<std::optional<Out>> slot = std::make_shared<std::optional<Out>>();
};

template <class In, class Out>
struct ManyItems final : Items {
  using Slot = std::optional<std::vector<Outcome<Out>>>;

  ManyItems(std::vector<In> inputs, size_t first_index) : inputs(std::move(inputs)), first_index(first_index) {}
  size_t size() const override { return inputs.size(); }
  void write_input(size_t item, Encoder& to) const override { to(inputs[item]); }
  void read_output(size_t item, Decoder& from) override { (**slot)[item] = from.next<Out>(); }
  void fail(size_t item, std::string cause) override {
    (**slot)[item] = std::unexpected(ItemFailed(first_index + item, std::move(cause)));
  }

  std::vector<In> inputs;
  size_t first_index;
  std::shared_ptr<Slot> slot = std::make_shared<Slot>(std::in_place, inputs.size());
};

}  // namespace remote

/// What pools share, whatever their types. Copies share the workers, which end with the last. Any thread may use one.
class AnyWorkerPool {
 public:
  explicit AnyWorkerPool(std::shared_ptr<remote::Crew> crew) : crew_(std::move(crew)) {}

  size_t size() const;
  std::vector<WorkerInfo> workers() const;
  /// Which of `workers` has a key.
  size_t worker_of(const std::string& key) const;
  /// Cancels the calls that are left, closes each worker's operation, and ends the workers. Further calls do nothing.
  void close();

 protected:
  /// Throws `InvalidState` after `close`.
  std::shared_ptr<detail::Completion> submit(std::unique_ptr<remote::Items> items, const CallOptions& options) const;
  /// How many items a worker now takes at once.
  size_t batch_size() const;

 private:
  std::shared_ptr<remote::Crew> crew_;
};

/// Workers that each hold an `Operation<In, Out>`. An item whose worker dies runs again, and is delivered once.
template <class In, class Out>
class WorkerPool : public AnyWorkerPool {
 public:
  explicit WorkerPool(AnyWorkerPool pool) : AnyWorkerPool(std::move(pool)) {}

  /// The output for `input`. The future throws `ItemFailed` if there is none.
  Future<Out> execute(In input, const CallOptions& options = {}) const {
    return call<Out>(std::make_unique<remote::OneItem<In, Out>>(std::move(input)), options);
  }

  /// The outcome of each input, in order. They are shared among the workers.
  Future<std::vector<Outcome<Out>>> execute_batch(std::vector<In> inputs, const CallOptions& options = {}) const {
    return batch(std::move(inputs), 0, options);
  }

  /// The same for a range of any length, which is read at most `window` inputs ahead of the outcomes taken: by default
  /// enough to keep the workers busy. Dropping the generator cancels what is left.
  template <std::ranges::input_range Inputs>
  std::generator<Outcome<Out>> stream(Inputs&& inputs, CallOptions options = {}, size_t window = 0) const {
    return flow(*this, std::views::all(std::forward<Inputs>(inputs)), std::move(options), window);
  }

 private:
  using Batch = Future<std::vector<Outcome<Out>>>;

  template <class Result>
  Future<Result> call(auto items, const CallOptions& options) const {
    auto slot = items->slot;
    return Future<Result>(submit(std::move(items), options), std::move(slot));
  }

  Batch batch(std::vector<In> inputs, size_t first_index, const CallOptions& options) const {
    auto items = std::make_unique<remote::ManyItems<In, Out>>(std::move(inputs), first_index);
    return call<std::vector<Outcome<Out>>>(std::move(items), options);
  }

  static std::generator<Outcome<Out>> flow(WorkerPool pool, auto inputs, CallOptions options, size_t window) {
    struct StopsAtEnd : std::stop_source {
      ~StopsAtEnd() { request_stop(); }
    } rest;
    const std::stop_callback link(std::exchange(options.stop, rest.get_token()), [&] { rest.request_stop(); });
    // Each worker runs one batch and has one waiting. As many again cover for those that finish out of turn.
    const size_t batches = 4 * pool.size();
    std::deque<Batch> pending;
    size_t taken = 0, given = 0;
    // Stepping may read an input, so it waits until there is room for one.
    auto next = std::ranges::begin(inputs);
    bool used = false;
    const auto more = [&] {
      if (std::exchange(used, false)) ++next;
      return next != std::ranges::end(inputs);
    };
    for (;;) {
      const size_t limit = window ? window : batches * pool.batch_size(), size = std::max<size_t>(limit / batches, 1);
      while (taken - given + size <= limit && more()) {
        std::vector<In> some;
        for (; some.size() < size && more(); used = true) some.emplace_back(*next);
        const size_t first_index = std::exchange(taken, taken + some.size());
        pending.push_back(pool.batch(std::move(some), first_index, options));
      }
      if (pending.empty()) co_return;
      std::vector<Outcome<Out>> outcomes = std::move(pending.front()).get();
      pending.pop_front();
      given += outcomes.size();
      for (Outcome<Out>& outcome : outcomes) co_yield std::move(outcome);
    }
  }
};

}  // namespace treadle
