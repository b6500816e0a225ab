// Brings a thread's elements from memory to words, and back. A word holds a float, or an integer with its sign
// extended.
#pragma once

#include <treadle/elementwise/plan.hpp>
#include <treadle/ops/hand.hpp>
#include <treadle/ops/vectors.hpp>

namespace treadle::elementwise {

using ops::Slots;

inline float as_float(uint64_t word) { return std::bit_cast<float>(static_cast<uint32_t>(word)); }
inline uint32_t as_word(float value) { return std::bit_cast<uint32_t>(value); }
inline uint32_t as_word(bool value) { return value; }

/// One thread's part of an elementwise launch, where a GPU's thread holds `Count` elements of each operand. A format
/// may be a constant, and the choices on it then fold away.
template <uint32_t Count, size_t N>
class Elements {
 public:
  static bool is_dealt(const Plan<N>& plan) { return ops::Hand<N + 1>::is_dealt(plan.deal); }
  explicit Elements(const Plan<N>& plan) : plan_(plan), hand_(plan.deal) {}

  /// How many slots there are.
  uint32_t slots() const { return hand_.template slots<Count>(); }
  /// Calls `visit(slot)` for each.
  void each(auto visit) const { hand_.template each<Count>(visit); }

  /// Starts to read input `k`, and uses nothing that it reads, so that the next input's loads need not wait.
  template <class Word>
  void fetch(size_t k, Format format, const void* data, Slots<Word>& words) const {
    const Source source = plan_.inputs[k].source;
    if (source > Source::repeated) return;
    with_element<Word>(format, [&]<class Raw>(Raw) {
      const auto* in = static_cast<const Raw*>(data);
      const auto load = [&](int64_t at) { return in[at]; };
      if (source == Source::repeated && target::has(Feature::cpu)) {
        const Word word = in[hand_.first(k + 1)];
        each([&](uint32_t i) { words[i] = word; });
      } else if (source == Source::repeated) {
        each_quad([&](uint32_t q) { words[4 * q] = hand_.read(k + 1, q, load); });
      } else if (in_quads()) {
        each_quad([&](uint32_t q) {
          const auto quad =
              hand_.read(k + 1, q, [&](int64_t at) { return *reinterpret_cast<const Quad<Raw>*>(in + at); });
          ops::unrolled<quad_words<Raw>>([&](uint32_t j) { words[4 * q + j] = quad[j]; });
        });
      } else {
        hand_.template read_each<Count>(k + 1, words, load);
      }
    });
  }

  /// Turns what `fetch` left into words.
  template <class Word>
  void decode(size_t k, Format format, Slots<Word>& words) const {
    const Input& input = plan_.inputs[k];
    if (input.source == Source::constant) return each([&](uint32_t i) { words[i] = input.constant; });
    if (input.source == Source::position)
      return each(
          [&](uint32_t i) { words[i] = in_quads() ? hand_.offset(k + 1, i / 4) + i % 4 : hand_.offset(k + 1, i); });
    if (in_quads()) {
      if (input.source == Source::repeated)
        each([&](uint32_t i) { words[i] = words[i / 4 * 4]; });
      else if (format.bytes == 2)
        unpack<uint16_t>(words);
      else if (format.bytes == 1)
        unpack<uint8_t>(words);
    }
    if (format.bytes == sizeof(Word)) return;
    const auto map = [&](auto widen) { each([&](uint32_t i) { words[i] = static_cast<Word>(widen(words[i])); }); };
    if (format.type == DType::f16)
      map([](uint16_t bits) { return as_word(static_cast<float>(f16::from_bits(bits))); });
    else if (format.type == DType::bf16)
      map([](uint16_t bits) { return as_word(static_cast<float>(bf16::from_bits(bits))); });
    else if (format.type == DType::i8 || format.type == DType::i16 || format.type == DType::i32)
      map([shift = 32 - 8 * format.bytes](uint32_t bits) { return static_cast<int32_t>(bits << shift) >> shift; });
  }

  /// Rounds or cuts `words` to `format`, and writes them to the output.
  template <class Word>
  void store(Format format, void* data, Slots<Word>& words) const {
    if (format.type == DType::f16)
      each([&](uint32_t i) { words[i] = f16(as_float(words[i])).bits; });
    else if (format.type == DType::bf16)
      each([&](uint32_t i) { words[i] = bf16(as_float(words[i])).bits; });
    with_element<Word>(format, [&]<class Raw>(Raw) {
      auto* out = static_cast<Raw*>(data);
      if (!in_quads())
        return hand_.template each_held<Count>(0,
                                               [&](uint32_t i, int64_t at) { out[at] = static_cast<Raw>(words[i]); });
      each_quad([&](uint32_t q) {
        const auto quad = std::bit_cast<Quad<Raw>>(make_vec<Raw, 4>([&](size_t j) { return words[4 * q + j]; }));
        if (hand_.holds(q)) *reinterpret_cast<Quad<Raw>*>(out + hand_.offset(0, q)) = quad;
      });
    });
  }

  /// Whether a CPU's output and first `inputs` lie in memory as words, side by side or one for the whole hand.
  template <class Word>
  bool lie_as_words(size_t inputs) const {
    bool all = target::has(Feature::cpu) && plan_.output.bytes == sizeof(Word) && plan_.deal.strides[0] == 1;
    for (size_t k = 0; k < inputs; ++k) {
      const Input& input = plan_.inputs[k];
      const bool plain =
          input.source == Source::repeated || (input.source == Source::memory && plan_.deal.strides[k + 1] == 1);
      all &= input.source == Source::constant || (plain && input.format.bytes == sizeof(Word));
    }
    return all;
  }

  /// Where they do, writes `step` of two inputs with no stop in the slots.
  template <class Word>
  void stream(Word* out, const Word* first, const Word* second, auto step) const {
    const auto reader = [&](size_t k, const Word* in) {
      const Input& input = plan_.inputs[k];
      const bool varies = input.source == Source::memory;
      const Word same = input.source == Source::repeated ? in[hand_.first(k + 1)] : static_cast<Word>(input.constant);
      return [=, shift = hand_.first(k + 1) - hand_.first(0)](int64_t at) { return varies ? in[at + shift] : same; };
    };
    const auto a = reader(0, first), b = reader(1, second);
    hand_.template each_held<Count>(0, [&](uint32_t, int64_t at) { out[at] = step(a(at), b(at)); });
  }

 private:
  /// Narrow elements travel packed into 32 bits.
  template <class Raw>
  static constexpr size_t quad_words = std::min<size_t>(sizeof(Raw), 4);
  template <class Raw>
  using Quad = vec<std::conditional_t<sizeof(Raw) == 8, uint64_t, uint32_t>, quad_words<Raw>>;

  bool in_quads() const { return !target::has(Feature::cpu) && plan_.quads != 0; }
  void each_quad(auto visit) const { hand_.template each<Count / 4>(visit); }

  /// Calls `visit` with an unsigned zero of an element's size.
  template <class Word>
  static void with_element(Format format, auto visit) {
    if (format.bytes == 2) return visit(uint16_t{});
    if (format.bytes == 1) return visit(uint8_t{});
    if constexpr (sizeof(Word) == 8)
      if (format.bytes == 8) return visit(uint64_t{});
    visit(uint32_t{});
  }

  template <class Raw, class Word>
  void unpack(Slots<Word>& words) const {
    each_quad([&](uint32_t q) {
      const uint32_t low = words[4 * q], high = sizeof(Raw) == 1 ? low >> 16 : words[4 * q + 1];
      ops::unrolled<4>(
          [&](uint32_t j) { words[4 * q + j] = static_cast<Raw>((j < 2 ? low : high) >> j % 2 * 8 * sizeof(Raw)); });
    });
  }

  const Plan<N>& plan_;
  ops::Hand<N + 1> hand_;
};

}  // namespace treadle::elementwise
