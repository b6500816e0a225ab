// A cursor for rows that a team holds whole. It moves aligned vectors whatever their length.
#pragma once

#include "ops/reduce/kernels/cursor.hpp"

namespace treadle::reduce {

/// Holds `Count` elements of a row, in dense tensors that are aligned to 16 bytes. Where a vector reaches past either
/// end of the row it holds `filler`, which must change no summary.
template <class T, uint32_t Count>
class RowCursor {
 public:
  static constexpr bool clustered = false;
  static constexpr uint32_t width = ops::vector_size<T>, part = 0;
  uint32_t line, member;

  RowCursor(const Lines& lines, float filler) : team_bits_(lines.team_bits), filler_(filler) {
    const uint32_t own = group_id().x * lines.per_group + (local_id().x >> team_bits_);
    line = std::min(own, lines.count - 1), member = local_id().x & (team().size - 1);
    start_ = uint64_t{line} * lines.length, skew_ = start_ % width;
    last_ = (skew_ + lines.length - 1) / width * width;
    // A team past the last line stays for the barriers, and holds nothing.
    length_ = own < lines.count ? lines.length : 0;
  }

  /// The row, from the start of its first vector.
  template <class Element>
  Line<Element> row(std::span<Element> tensor) const {
    return {tensor.data() + (start_ - skew_), 1};
  }

  GpuTeam team() const { return {1U << team_bits_, 1}; }
  bool leads() const { return member == 0; }
  static uint32_t stretches() { return 1; }
  void seek(uint32_t) {}

  void load(auto convert, Line<const T> source) {
    ops::unrolled<reads>([&](uint32_t k) {
      const auto raw = ops::load_vector<width>(source.first + std::min(index(k), last_));
      values_[k] = make_vec<float, width>([&](uint32_t i) {
        const float value = convert(raw[i]);
        return holds(index(k) + i) ? value : +filler_;
      });
    });
  }

  void each(auto visit) {
    ops::unrolled<reads>([&](uint32_t k) {
      if (index(k) <= last_) visit(values_[k], index(k));
    });
  }

  template <bool Costly = false>
  float fold(float start, auto step, auto merge) {
    auto results = splat<2>(start);
    ops::unrolled<Count>([&](uint32_t i) {
      results[i % 2] = step(results[i % 2], values_[i / width][i % width], index(i / width) + i % width);
    });
    return merge(results[0], results[1]);
  }

  void write(Line<T> to, uint32_t index, const vec<float, width>& values) const {
    const auto rounded = vec_cast<T>(values);
    if (holds(index) & holds(index + width - 1)) return ops::store_vector(to.first + index, rounded);
    ops::unrolled<width>([&](uint32_t i) {
      if (holds(index + i)) (to.first + index)[i] = rounded[i];
    });
  }

 private:
  static constexpr uint32_t reads = Count / width;

  uint32_t index(uint32_t k) const { return (member + (k << team_bits_)) * width; }
  bool holds(uint32_t index) const { return index - skew_ < length_; }

  uint32_t team_bits_, skew_, last_, length_;
  uint64_t start_;
  float filler_;
  std::array<vec<float, width>, reads> values_;
};

}  // namespace treadle::reduce
