// A reusable unit of device work.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include <treadle/error.hpp>
#include <treadle/future.hpp>

namespace treadle {

/// A length of time.
using Seconds = std::chrono::duration<double>;

/// Whether an input suits an operation: `{}` if so, else `{"what is wrong", {"each", "error"}}`.
struct Validation {
  std::string message;
  std::vector<std::string> errors;

  bool valid() const { return message.empty() && errors.empty(); }
  explicit operator bool() const { return valid(); }
};

/// The bytes that one call needs.
struct MemoryRequirements {
  size_t input = 0, output = 0, working = 0;

  size_t total() const { return input + output + working; }
};

/// An operation was used before it was initialised, or after it was closed.
class InvalidState : public Error {
 public:
  using Error::Error;
};

/// An operation's `validate` refused an input: that at `item`, if it was one of a batch.
class InvalidInput : public Error {
 public:
  InvalidInput(const std::string& operation, Validation validation, std::optional<size_t> item = {});
  Validation validation;
  std::optional<size_t> item;
};

/// Throws `Cancelled` if a stop has been asked for.
void throw_if_cancelled(const std::stop_token& stop);

namespace detail {
/// Waits for work whose error, if it has one, nobody wants.
void wait_quietly(Completion& work) noexcept;
}  // namespace detail

/// What operations share, whatever their types. Any thread may use one. Calls start in the order made, on Treadle's
/// threads or on one that waits for them, so a call may follow `initialize` without waiting for it.
class AnyOperation {
 public:
  AnyOperation(const AnyOperation&) = delete;
  AnyOperation& operator=(const AnyOperation&) = delete;
  /// A derived class calls `close` in its own destructor: by this one, its members and its `on_close` are gone.
  virtual ~AnyOperation();

  const std::string& id() const { return id_; }
  const std::string& display_name() const { return display_name_; }
  /// The back end that does the work, such as "cpu" or "cuda".
  virtual std::string backend() const { return "cpu"; }
  virtual bool is_gpu_accelerated() const { return backend() != "cpu"; }
  /// Whether `initialize` has succeeded, and `close` has not been called.
  bool is_initialized() const;

  /// Makes it ready for use, once. After a failure or a cancellation it may be tried again.
  Future<> initialize(std::stop_token stop = {});
  /// Pays what a first call would, so that the first real one is as fast as the rest.
  Future<> warm_up(std::stop_token stop = {});
  /// How long an input of `size` elements should take. By default, in proportion to the calls so far; zero before any.
  virtual Seconds estimated_time(size_t size) const;
  /// Cancels the calls that are left, waits for them, and lets go of what it holds. Further calls to it do nothing.
  void close();

 protected:
  /// At most `concurrency` calls run at once. With 1, a derived class needs no lock of its own.
  explicit AnyOperation(std::string id, std::string display_name = {}, size_t concurrency = 1);

  // What a derived class does. `stop` is set when the caller's token is, and by `close`.
  virtual void on_initialize(std::stop_token /*stop*/) {}  // NOLINT(performance-unnecessary-value-param)
  virtual void on_warm_up(std::stop_token /*stop*/) {}     // NOLINT(performance-unnecessary-value-param)
  /// Runs once, with no call running, and only if `on_initialize` succeeded.
  virtual void on_close() {}

 private:
  template <class In, class Out>
  friend class Operation;
  class State;
  using Work = std::move_only_function<void(std::stop_token)>;

  /// Queues `work`. Throws `InvalidState` if `initialize` has not been called, or `close` has.
  std::shared_ptr<detail::Completion> start(const char* call, std::stop_token stop, Work work);
  void note_call(size_t elements, size_t output_bytes, Seconds time);
  size_t expected_output_bytes(size_t elements) const;

  std::string id_, display_name_;
  std::shared_ptr<State> state_;
};

/// Work that turns an `In` into an `Out`. A derived class writes `on_execute`, and whatever else it does better.
template <class In, class Out>
class Operation : public AnyOperation {
 public:
  using Input = In;
  using Output = Out;

  /// The output for `input`. The future throws `InvalidInput` if `validate` refuses it, and `Cancelled` if stopped.
  Future<Out> execute(In input, std::stop_token stop = {}) {
    return call<Out>("execute", std::move(stop), [this, input = std::move(input)](const std::stop_token& token) {
      if (Validation found = validate(input); !found) throw InvalidInput(id(), std::move(found));
      const auto began = std::chrono::steady_clock::now();
      Out output = on_execute(input, token);
      note_call(elements_in(input), bytes_in(output), std::chrono::steady_clock::now() - began);
      return output;
    });
  }

  /// The output for each input, in order. If one is invalid, none runs.
  Future<std::vector<Out>> execute_batch(std::vector<In> inputs, std::stop_token stop = {}) {
    auto work = [this, inputs = std::move(inputs)](const std::stop_token& token) {
      size_t elements = 0, bytes = 0;
      for (size_t item = 0; item < inputs.size(); ++item) {
        if (Validation found = validate(inputs[item]); !found) throw InvalidInput(id(), std::move(found), item);
        elements += elements_in(inputs[item]);
      }
      const auto began = std::chrono::steady_clock::now();
      std::vector<Out> outputs = on_execute_batch(inputs, token);
      for (const auto& output : outputs) bytes += bytes_in(output);
      note_call(elements, bytes, std::chrono::steady_clock::now() - began);
      return outputs;
    };
    return call<std::vector<Out>>("execute_batch", std::move(stop), std::move(work));
  }

  /// Whether `input` suits the operation. By default every input does.
  virtual Validation validate(const In& /*input*/) const { return {}; }
  /// By default the input's own bytes, and an output in proportion to those so far.
  virtual MemoryRequirements memory_requirements(const In& input) const {
    return {.input = bytes_in(input), .output = expected_output_bytes(elements_in(input))};
  }

 protected:
  using AnyOperation::AnyOperation;

  /// Does the work for a valid input.
  virtual Out on_execute(const In& input, std::stop_token stop) = 0;
  /// Does the work for valid inputs: by default one at a time.
  // NOLINTNEXTLINE(performance-unnecessary-value-param): an override may keep the token
  virtual std::vector<Out> on_execute_batch(const std::vector<In>& inputs, std::stop_token stop) {
    std::vector<Out> outputs;
    outputs.reserve(inputs.size());
    for (const In& input : inputs) {
      throw_if_cancelled(stop);
      outputs.push_back(on_execute(input, stop));
    }
    return outputs;
  }

  /// The size that `estimated_time` means: that of a container, or else 1.
  static size_t elements_in(const auto& value) {
    if constexpr (requires { std::size(value); }) return std::size(value);
    return 1;
  }

 private:
  static size_t bytes_in(const auto& value) {
    if constexpr (requires { std::span(value); }) return std::span(value).size_bytes();
    return sizeof value;
  }

  template <class Result>
  Future<Result> call(const char* name, std::stop_token stop, auto work) {
    auto slot = std::make_shared<typename Future<Result>::Slot>();
    auto fill = [slot, work = std::move(work)](const std::stop_token& token) { slot->emplace(work(token)); };
    return Future<Result>(start(name, std::move(stop), std::move(fill)), slot);
  }
};

}  // namespace treadle
