// The shape of every built-in elementwise kernel: read the inputs, take one of several steps, write the result.
#pragma once

#include <treadle/elementwise/elements.hpp>
#include <treadle/kernel/cuda/overlap.hpp>
#include <treadle/ops/extremes.hpp>

#include "ops/elementwise/kernels/task.hpp"

namespace treadle::elementwise {

using ops::greatest;
using ops::least;

/// A thread's words for each of `Inputs`. A step leaves its results in place of the first input's.
template <class Word, size_t Inputs>
struct Operands {
  static constexpr uint32_t count = gpu_elements(Inputs);
  const Elements<count, 3>& elements;
  Slots<Word>&a, &b, &c;
  /// Whether a short step is to go from two inputs straight to the output, and those.
  bool streams;
  Word* out;
  const Word *first, *second;

  /// Takes a short step, whose code is repeated for each of a GPU's slots.
  void map(auto step) const {
    if (streams) return elements.stream(out, first, second, [&](Word x, Word y) { return step(x, y, x); });
    elements.each([&](uint32_t i) { a[i] = step(a[i], b[i], c[i]); });
  }

  /// Takes a long step on two inputs, whose code is there once. A GPU cannot index its registers, so they rotate.
  void loop(auto step) const {
    const uint32_t slots = elements.slots();
#pragma nounroll
    for (uint32_t turn = 0; turn < slots; ++turn) {
      const uint32_t i = target::has(Feature::cpu) ? turn : 0;
      const Word result = step(a[i], b[i]);
      if (target::has(Feature::cpu)) {
        a[i] = result;
      } else {
        ops::unrolled<count - 1>([&](uint32_t j) { a[j] = a[j + 1], b[j] = b[j + 1]; });
        a[count - 1] = result;
      }
    }
  }
};

/// A launch's arguments are slow to read for the first time, which a GPU can do while the kernel before still runs.
template <class T>
void read_early(const T& arguments) {
  if (!target::has(Feature::cuda)) return;
  constexpr uint32_t line_words = 16;
  uint32_t mixed = 0;
  ops::unrolled<(sizeof(T) / 4 + line_words - 1) / line_words>(
      [&](uint32_t i) { mixed ^= reinterpret_cast<const uint32_t*>(&arguments)[i * line_words]; });
  // Any use that the driver's compiler cannot remove will do, if every compute capability has it.
  native::emit<"{ .reg .pred rare; setp.eq.u32 rare, $0, 0x9e3779b9; @rare pmevent 0; }">(native::in(mixed));
}

/// With `Streams`, each step is one call of `Operands::map`.
template <class Word, size_t Inputs, void (*Step)(const Task&, const Operands<Word, Inputs>&), bool Streams = false>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(ops::deal_group) void built_in(const Plan<3>& plan, const Task& task,
                                                                              std::span<std::byte> out,
                                                                              std::span<const std::byte> first,
                                                                              std::span<const std::byte> second,
                                                                              std::span<const std::byte> third) {
  using Own = Elements<gpu_elements(Inputs), 3>;
  if (!Own::is_dealt(plan)) return;
  const Own elements(plan);
  read_early(plan), read_early(task);
  overlap::wait_for_earlier_kernel();
  Slots<Word> a, b, c;
  const auto each_input = [&](auto visit) {
    visit(0, first.data(), a);
    if constexpr (Inputs > 1) visit(1, second.data(), b);
    if constexpr (Inputs > 2) visit(2, third.data(), c);
  };
  const bool streams = Streams && elements.template lie_as_words<Word>(Inputs);
  if (!streams) {
    each_input([&](size_t k, const void* data, auto& words) { elements.fetch(k, plan.inputs[k].format, data, words); });
    each_input([&](size_t k, const void*, auto& words) { elements.decode(k, plan.inputs[k].format, words); });
  }
  Step(task, {elements, a, Inputs > 1 ? b : a, Inputs > 2 ? c : a, streams, reinterpret_cast<Word*>(out.data()),
              reinterpret_cast<const Word*>(first.data()), reinterpret_cast<const Word*>(second.data())});
  if (!streams) elements.store(plan.output, out.data(), a);
}

}  // namespace treadle::elementwise
