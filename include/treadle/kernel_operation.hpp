// An `Operation` made of one kernel.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include <treadle/operation.hpp>
#include <treadle/orchestrator.hpp>

namespace treadle {

/// How to make a `KernelOperation`.
struct KernelOperationOptions {
  /// By default, the kernel's name.
  std::string id, display_name;
  /// Where it runs, as `Device::open` names it; by default wherever each call should end soonest.
  std::string device;
  /// Whether the CPU takes a call when that device is missing, lost or full, or cannot run the kernel.
  bool fallback = true;
  /// A promise that the input and output are vectors of one length, and that each output depends on the input at its
  /// position alone. A batch then runs as one launch.
  bool elementwise = false;
  /// By default `Orchestrator::shared()`.
  std::optional<Orchestrator> orchestrator;
};

namespace detail {

/// What a `KernelOperation` does whatever its types.
class KernelRunner {
 public:
  /// Calls that run at once: one each to upload, compute and download, and one for the host to prepare.
  static constexpr size_t concurrency = 4;

  KernelRunner(AnyKernel kernel, KernelOperationOptions options);
  KernelRunner(const KernelRunner&) = delete;
  ~KernelRunner();

  void initialize();
  void warm_up();
  void close();
  /// Runs `call(0)` to `call(count - 1)`, whose inputs have `elements` in all, as one submission.
  void run(size_t count, size_t elements, const std::function<KernelCall(size_t)>& call, const std::stop_token& stop);
  std::string backend() const;
  double seconds_for(size_t elements) const;
  MemoryRequirements memory_for(const KernelCall& call) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A container whose elements can be joined with another's, and parted again.
template <class T>
concept Joinable = requires(T values) {
  T(values.data(), values.data());
  values.insert(values.end(), values.data(), values.data());
  values.reserve(1);
};

}  // namespace detail

/// Runs a kernel through an orchestrator. A batch is one submission, and four calls may run at once.
template <class In, class Out>
class KernelOperation final : public Operation<In, Out> {
 public:
  /// Sizes an empty output, and gives the call that fills it. Several threads may call it at once.
  using Bind = std::function<KernelCall(const In&, Out&)>;
  /// What `validate` does.
  using Check = std::function<Validation(const In&)>;

  KernelOperation(AnyKernel kernel, Bind bind, const KernelOperationOptions& options = {}, Check check = {})
      : Operation<In, Out>(options.id.empty() ? kernel.info().name : options.id, options.display_name,
                           detail::KernelRunner::concurrency),
        bind_(std::move(bind)),
        check_(std::move(check)),
        elementwise_(options.elementwise),
        runner_(kernel, options) {}

  /// For a kernel that takes an input and an output of the same length, and has a thread for each element.
  template <class From, class To>
  explicit KernelOperation(Kernel<From, To> kernel, const KernelOperationOptions& options = {}, Check check = {})
      : KernelOperation(
            kernel,
            [kernel](const In& input, Out& output) {
              output.resize(input.size());
              return KernelCall(kernel, input.size(), input, output);
            },
            options, std::move(check)) {}

  ~KernelOperation() override { this->close(); }

  /// That of its latest call; before any, that of the device it was given, or else "cpu".
  std::string backend() const override { return runner_.backend(); }
  Validation validate(const In& input) const override { return check_ ? check_(input) : Validation{}; }
  /// What the orchestrator expects, for a call in proportion to the latest.
  Seconds estimated_time(size_t size) const override { return Seconds(runner_.seconds_for(size)); }
  /// Binds `input` to find out. The working memory is the copies that a GPU needs, unless only the CPU may be used.
  MemoryRequirements memory_requirements(const In& input) const override {
    Out output{};
    return runner_.memory_for(bind_(input, output));
  }

 private:
  void on_initialize(std::stop_token /*stop*/) override { runner_.initialize(); }
  void on_warm_up(std::stop_token /*stop*/) override { runner_.warm_up(); }
  void on_close() override { runner_.close(); }

  Out on_execute(const In& input, std::stop_token stop) override {
    Out output{};
    runner_.run(1, this->elements_in(input), [&](size_t) { return bind_(input, output); }, stop);
    return output;
  }

  std::vector<Out> on_execute_batch(const std::vector<In>& inputs, std::stop_token stop) override {
    size_t elements = 0;
    for (const In& input : inputs) elements += this->elements_in(input);
    if constexpr (detail::Joinable<In> && detail::Joinable<Out>)
      if (elementwise_) return execute_joined(inputs, elements, stop);
    // std::vector<bool> has no elements to refer to.
    const auto outputs = std::make_unique<Out[]>(inputs.size());
    runner_.run(inputs.size(), elements, [&](size_t item) { return bind_(inputs[item], outputs[item]); }, stop);
    return {std::make_move_iterator(outputs.get()), std::make_move_iterator(outputs.get() + inputs.size())};
  }

  std::vector<Out> execute_joined(const std::vector<In>& inputs, size_t elements, const std::stop_token& stop) {
    In all;
    all.reserve(elements);
    for (const In& input : inputs) all.insert(all.end(), input.data(), input.data() + input.size());
    const Out joined = on_execute(all, stop);
    if (joined.size() != elements)
      throw ShapeError(this->id(), "the output", "is not as long as the input, so the operation is not elementwise");
    std::vector<Out> outputs;
    outputs.reserve(inputs.size());
    for (auto* next = joined.data(); const In& input : inputs) {
      outputs.emplace_back(next, next + input.size());
      next += input.size();
    }
    return outputs;
  }

  Bind bind_;
  Check check_;
  bool elementwise_;
  detail::KernelRunner runner_;
};

}  // namespace treadle
