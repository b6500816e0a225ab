// What a kernel file includes to give `Elementwise::apply` a functor of its own:
//
//   struct Blend {
//     float weight;
//     float operator()(float a, float b, bool keep) const { return keep ? a : a + weight * (b - a); }
//   };
//   TREADLE_ELEMENTWISE(blend, Blend, treadle::f16, treadle::f16, float, bool);
#pragma once

#include <concepts>

#include <treadle/elementwise/elements.hpp>

namespace treadle::elementwise {

/// What a functor is given for an element of `T`, and what its result is converted to.
template <class T>
using Wide = std::conditional_t<std::same_as<T, f16> || std::same_as<T, bf16>, float, T>;

template <class T>
using WordFor = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <class T>
inline constexpr Format format_of{dtype_of<T>, sizeof(T)};

/// Between a word and the number that it holds, either way.
template <class To, class From>
To reword(From value) {
  if constexpr (std::is_floating_point_v<To> || std::is_floating_point_v<From>)
    return std::bit_cast<To>(value);
  else
    return static_cast<To>(value);
}

/// Slots that nothing has written yet.
template <class Word>
struct Unset {
  Unset() {}  // NOLINT(modernize-use-equals-default): the default would spend time on zeros
  Slots<Word> words;
};

/// Reads each input once, calls the functor on each position, and writes its result.
template <class Functor, class Out, class... In>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(ops::deal_group) void fused(const Plan<plan_inputs(sizeof...(In))>& plan,
                                                                           Functor functor, std::span<Out> out,
                                                                           std::span<const In>... in) {
  static_assert(sizeof...(In) <= most_inputs, "an elementwise functor takes at most 24 inputs");
  static_assert(std::invocable<const Functor&, Wide<In>...>,
                "an elementwise functor needs a const `operator()` with a parameter for each input");
  using Own = Elements<gpu_elements(sizeof...(In)), plan_inputs(sizeof...(In))>;
  if (!Own::is_dealt(plan)) return;
  const Own elements(plan);
  [&]<size_t... K>(std::index_sequence<K...>, Slots<WordFor<In>>&&... words) {
    (elements.fetch(K, format_of<In>, in.data(), words), ...);
    (elements.decode(K, format_of<In>, words), ...);
    Slots<WordFor<Out>> results;
    elements.each([&](uint32_t i) {
      results[i] = reword<WordFor<Out>>(static_cast<Wide<Out>>(functor(reword<Wide<In>>(words[i])...)));
    });
    elements.store(format_of<Out>, out.data(), results);
  }(std::index_sequence_for<In...>{}, Unset<WordFor<In>>().words...);
}

}  // namespace treadle::elementwise

/// Makes `kernels::name` for `Elementwise::apply` from a functor, the output's type and each input's.
#define TREADLE_ELEMENTWISE(name, ...) TREADLE_INSTANTIATE(name, treadle::elementwise::fused<__VA_ARGS__>)
