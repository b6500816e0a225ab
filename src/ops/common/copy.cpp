// Copies between tensors with any strides.
#include "ops/common/call.hpp"
#include "strided_copy.treadle.hpp"

namespace treadle::ops {

void Call::copy(const Tensor& from, const Tensor& to) const {
  if (to.size() == 0) return;
  limit("elements", to.size(), UINT32_MAX);
  kernels::StridedCopy plan{
      .rank = static_cast<uint32_t>(to.rank()), .from_origin = from.origin(), .to_origin = to.origin()};
  std::ranges::copy(to.shape(), plan.shape.begin());
  std::ranges::copy(from.strides(), plan.from.begin());
  std::ranges::copy(to.strides(), plan.to.begin());
  const auto launch = [&](auto kernel, auto word) {
    using Word = decltype(word);
    commands_.launch(kernel, to.size(), plan, from.elements().as<Word>(), to.elements().as<Word>());
  };
  switch (size_of(to.type())) {
    case 1: return launch(kernels::treadle_copy_8, uint8_t{});
    case 2: return launch(kernels::treadle_copy_16, uint16_t{});
    case 4: return launch(kernels::treadle_copy_32, uint32_t{});
    default: return launch(kernels::treadle_copy_64, uint64_t{});
  }
}

}  // namespace treadle::ops
