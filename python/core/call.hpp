// One call from Python: its device, its commands, and the arrays that must be brought there and back.
#pragma once

#include <span>
#include <vector>

#include "core/exchange.hpp"

namespace treadle::python {

class Call final : public Invocation {
 public:
  /// What every operation takes by keyword. Null stands for `None`.
  struct Keywords {
    nb::handle device, deterministic, out, variant;
  };

  /// `names` are those of `arguments`, for messages.
  Call(const char* operation, std::span<PyObject* const> arguments, std::span<const std::string> names,
       const Keywords& keywords, OpenDevice* device = nullptr);
  Call(const char* operation, OpenDevice& device) : Call(operation, {}, {}, {}, &device) {}

  /// Submits what was not recorded for later, and gives the result.
  nb::object finish();

  /// `object` on the call's device. If it is `written`, its own memory will hold what the device writes.
  Array array(nb::handle object, const char* name, bool written = false);
  /// Keeps `object` until the call is over.
  PyObject* keep(nb::object object) { return kept_.emplace_back(std::move(object)).ptr(); }
  const char* operation() const { return operation_; }

  const Device& device() override { return open_->device; }
  Mode mode() override;
  Commands& commands() override;
  const void* family(const std::type_info& type, std::shared_ptr<void> (*make)(const Device&, Mode)) override;
  Value value(size_t index) override { return {*this, arguments_[index], names_[index].c_str()}; }
  Out out() override;
  Variant variant() override;

  void give_none() override { give(nb::none()); }
  void give_boolean(bool value) override { give(nb::bool_(value)); }
  void give_integer(int64_t value) override { give(nb::int_(value)); }
  void give_real(double value) override { give(nb::float_(value)); }
  void give_text(std::string_view value) override { give(nb::str(value.data(), value.size())); }
  void give_array(const Tensor& tensor, bool is_complex) override;
  void give_handle(std::shared_ptr<void> object, const std::type_info& type) override;
  void gather(size_t count) override;

 private:
  OpenDevice& choose_device() const;
  void give(nb::object result);
  void check_out_count() const;

  const char* operation_;
  std::span<PyObject* const> arguments_;
  std::span<const std::string> names_;
  Keywords keywords_;
  Recording* recording_ = open_recording();
  OpenDevice* open_;
  std::optional<Commands> own_commands_;
  /// Takes a call that raises back out of the open recording.
  std::optional<Commands::Transaction> transaction_;
  bool shares_cuda_memory_ = false, writes_host_memory_ = false;
  /// Host arrays that the device cannot write, each with the array that it writes in their place.
  std::vector<std::pair<Foreign, Array>> stand_ins_;
  nb::object result_;
  std::vector<nb::object> earlier_results_, kept_;
};

}  // namespace treadle::python
