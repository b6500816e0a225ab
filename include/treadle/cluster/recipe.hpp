// How a worker makes its operation.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <treadle/cluster/encoding.hpp>
#include <treadle/device.hpp>
#include <treadle/operation.hpp>

namespace treadle {

namespace remote {

/// A worker's operation and the items that it was last sent, whatever their types.
class Hosted {
 public:
  virtual ~Hosted() = default;
  virtual AnyOperation& operation() = 0;
  virtual void read_inputs(Decoder& from, size_t count) = 0;
  virtual Validation validate(size_t item) const = 0;
  virtual MemoryRequirements memory_requirements(size_t item) const = 0;
  /// Runs the items as one batch. If it throws, they may be run again.
  virtual void execute(std::span<const size_t> items, const std::stop_token& stop) = 0;
  /// Writes the outputs that there are, in order, and forgets the items.
  virtual void write_outputs(Encoder& to) = 0;
};

template <class In, class Out>
class HostedOperation final : public Hosted {
 public:
  explicit HostedOperation(std::shared_ptr<Operation<In, Out>> operation) : operation_(std::move(operation)) {}

  AnyOperation& operation() override { return *operation_; }
  void read_inputs(Decoder& from, size_t count) override {
    inputs_.clear();
    outputs_.clear();
    outputs_.resize(count);
    while (inputs_.size() < count) inputs_.push_back(from.next<In>());
  }
  Validation validate(size_t item) const override { return operation_->validate(inputs_[item]); }
  MemoryRequirements memory_requirements(size_t item) const override {
    return operation_->memory_requirements(inputs_[item]);
  }
  void execute(std::span<const size_t> items, const std::stop_token& stop) override {
    if (items.size() == 1) {
      outputs_[items[0]] = operation_->execute(inputs_[items[0]], stop).get();
      return;
    }
    std::vector<In> batch;
    batch.reserve(items.size());
    for (size_t item : items) batch.push_back(inputs_[item]);
    std::vector<Out> made = operation_->execute_batch(std::move(batch), stop).get();
    if (made.size() != items.size()) throw Error("a batch's outputs are not as many as its inputs");
    for (size_t i = 0; i < items.size(); ++i) outputs_[items[i]] = std::move(made[i]);
  }
  void write_outputs(Encoder& to) override {
    for (const std::optional<Out>& output : outputs_)
      if (output) to(*output);
    inputs_.clear();
    outputs_.clear();
  }

 private:
  std::shared_ptr<Operation<In, Out>> operation_;
  std::vector<In> inputs_;
  std::vector<std::optional<Out>> outputs_;
};

}  // namespace remote

/// What recipes share, whatever their types.
class AnyRecipe {
 public:
  AnyRecipe(const AnyRecipe&) = delete;
  AnyRecipe& operator=(const AnyRecipe&) = delete;
  virtual ~AnyRecipe();

  /// The recipe of that name in this process. Throws `Error` unless there is exactly one.
  static const AnyRecipe& named(const std::string& name);

  const std::string& name() const { return name_; }
  /// The shared library that holds it. Throws `Error` if none does.
  std::string library() const;
  virtual std::unique_ptr<remote::Hosted> make(const Device& device, remote::Decoder& arguments) const = 0;

 protected:
  AnyRecipe(std::string name, const void* code);

 private:
  std::string name_;
  const void* code_;
};

/// How a worker makes an `Op` from its device and some `Arguments`. Define it at namespace scope in a shared library,
/// which the workers load.
template <class Op, class... Arguments>
class Recipe final : public AnyRecipe {
 public:
  using Make = std::shared_ptr<Op> (*)(const Device&, Arguments...);

  /// By default it calls `Op(device, arguments...)`.
  explicit Recipe(std::string name, Make make = construct)
      : AnyRecipe(std::move(name), reinterpret_cast<const void*>(make)), make_(make) {}

  std::unique_ptr<remote::Hosted> make(const Device& device, remote::Decoder& arguments) const override {
    // Braces read them from left to right.
    std::tuple<const Device&, Arguments...> all{device, arguments.next<Arguments>()...};
    using Hosted = remote::HostedOperation<typename Op::Input, typename Op::Output>;
    return std::make_unique<Hosted>(std::apply(make_, std::move(all)));
  }

 private:
  static std::shared_ptr<Op> construct(const Device& device, Arguments... arguments) {
    return std::make_shared<Op>(device, std::move(arguments)...);
  }

  Make make_;
};

}  // namespace treadle
