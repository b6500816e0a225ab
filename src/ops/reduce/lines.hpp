// How the lines of a tensor are dealt to threads.
#pragma once

#include <string>
#include <vector>

#include "ops/common/call.hpp"
#include "ops/reduce/plan.hpp"

namespace treadle::reduce {

/// What is done with each line.
enum class Work : uint8_t {
  /// It gives one result.
  reduce,
  /// It is summarised, and then each element gives a result.
  transform,
  /// Each element gives a result with no summary.
  apply,
};

/// The variants that `device` has for such work.
std::vector<std::string> variants_for(const DeviceInfo& device, Work work);

/// A launch over the lines of a tensor.
class LineLaunch {
 public:
  /// Over the axes of `x` from `first` up to `last`, which is copied if its strides do not suit. A read stays within
  /// `run` elements, if that is not zero.
  LineLaunch(const ops::Call& call, const Tensor& x, size_t first, size_t last, Work work, const std::string& variant,
             int64_t run = 0);

  /// The input, as [outer, length, inner].
  const Tensor& x() const { return x_; }
  const Lines& lines() const { return lines_; }
  /// The alignment in bytes that the kernel's other tensors need.
  size_t alignment() const { return alignment_; }

  /// Records the one of `forms` that was chosen.
  template <class Forms>
  void record(const Forms& forms, const auto&... arguments) const {
    call_.commands().dispatch(AnyKernel(forms[static_cast<size_t>(form_)]), grid_, lines_, arguments...);
  }

  /// Records each phase of a transform, from the kernels for f32, f16 and bf16.
  void record_transform(const auto& f32, const auto& f16, const auto& bf16, const auto&... arguments) const {
    const auto run = [&](Phase phase, const AnyBuffer& summaries) {
      const auto of = [&](const auto& forms) { record(forms, phase, summaries, arguments...); };
      x_.type() == DType::f32 ? of(f32) : x_.type() == DType::f16 ? of(f16) : of(bf16);
    };
    if (work_ == Work::apply || grid_.y == 1) return run(work_ == Work::apply ? Phase::apply : Phase::both, {});
    const Tensor summaries = call_.scratch(DType::u8, {lines_.count, lines_.parts, summary_bytes});
    run(Phase::summarize, summaries.elements());
    run(Phase::finish, summaries.elements());
  }

 private:
  /// The reads that a GPU's thread holds.
  uint32_t held() const;
  /// Each gives the number of parts that it wants.
  uint64_t deal_on_gpu(const std::string& variant);
  uint64_t deal_on_cpu();

  const ops::Call& call_;
  Work work_;
  Tensor x_;
  Lines lines_{};
  Form form_ = Form::elements;
  /// The elements of a thread's read.
  uint32_t width_ = 1;
  size_t alignment_ = 1;
  Grid grid_{0};
};

}  // namespace treadle::reduce
