// From an elementwise kernel and its operands to launches.
#pragma once

#include <treadle/elementwise/plan.hpp>

#include "ops/common/call.hpp"

namespace treadle::elementwise {

/// An input as a kernel takes it: a tensor that broadcasts to the output, or else a constant or a position.
struct Feed {
  Tensor tensor{};
  Source source = Source::memory;
  uint64_t constant = 0;
};

/// The input that is `word` everywhere.
inline Feed constant(uint64_t word) { return {{}, Source::constant, word}; }

/// Records the kernel of `arguments`, whose parameters are a plan, one that is already set, the output and the inputs.
/// `inputs` is what the kernel gave `gpu_elements`.
void launch(const ops::Call& call, Arguments& arguments, size_t inputs, std::span<const Feed> feeds, const Tensor& out);

}  // namespace treadle::elementwise
