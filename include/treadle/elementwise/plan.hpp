// What the host tells an elementwise kernel about its operands.
#pragma once

#include <treadle/dtype.hpp>
#include <treadle/ops/deal.hpp>

namespace treadle::elementwise {

/// The most inputs of one kernel: their plan and their spans then leave a functor 1 KB of the argument block.
inline constexpr size_t most_inputs = 24;

/// How many inputs the plan for `inputs` has room for. Few sizes keep the host's code small.
constexpr size_t plan_inputs(size_t inputs) { return inputs <= 3 ? 3 : most_inputs; }

/// The elements that a GPU's thread holds of each of `inputs`. Whatever their number, it then has about 32 bytes of
/// halves in flight, which at half occupancy is enough to keep the memory busy.
constexpr uint32_t gpu_elements(size_t inputs) { return inputs == 1 ? 16 : inputs <= 4 ? 8 : 4; }

/// How elements lie in memory.
struct Format {
  DType type = DType::f32;
  uint32_t bytes = 4;
};

/// Where an input's values come from.
enum class Source : uint32_t {
  memory,
  /// Memory that holds one value for a whole quad or, on the CPU, for a whole hand.
  repeated,
  /// `Input::constant`.
  constant,
  /// The offset that the element would have.
  position,
};

struct Input {
  Format format;
  Source source = Source::constant;
  /// As the kernel computes with it: a float, or an integer with its sign extended.
  uint64_t constant = 0;
};

template <size_t N>
struct Plan {
  /// Tensor 0 is the output.
  ops::Deal<N + 1> deal;
  /// Whether each position of `deal` is a quad: four adjacent elements, aligned to their size. Never on the CPU.
  uint32_t quads = 0;
  Format output;
  std::array<Input, N> inputs{};
};

}  // namespace treadle::elementwise
