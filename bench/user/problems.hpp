// Inputs and right answers for the user kernels.
#pragma once

#include "measure.hpp"

namespace treadle::bench {

/// A launch and its right answer.
struct Problem {
  UserTask task;
  Reference reference;
  /// Whether memory limits it, so that it must rotate through copies of its data.
  bool memory_bound = false;
  DType output_type = DType::f32;
};

/// How to make one kernel's problem.
struct ProblemMaker {
  /// As a case spells it.
  std::string name;
  /// Whether it counts towards user/typical.
  bool typical;
  /// `large` asks for enough work to fill a GPU.
  void (*make)(Problem& problem, bool large);
};

/// One for each kernel.
const std::vector<ProblemMaker>& problem_makers();

}  // namespace treadle::bench
