// One pass of a reduction: a result for each part of each line.
#include "ops/reduce/kernels/summaries.hpp"

using namespace treadle;
using namespace treadle::reduce;

template <class T>
class LineReduction {
  static constexpr bool real = !std::is_integral_v<T>;
  using Bits = std::conditional_t<real, uint32_t, uint64_t>;
  /// The sums and products of integers wrap.
  using Total = std::conditional_t<real, float, uint64_t>;

 public:
  using Value = std::conditional_t<real, float, int64_t>;

  explicit LineReduction(const Pass& pass) : pass_(pass) {}

  void absorb(auto& cursor, Line<const T> x) {
    cursor.load(
        [&](T element) {
          return flipped(std::bit_cast<Bits>(static_cast<Value>(element)) & static_cast<Bits>(pass_.keep));
        },
        x);
    const auto add = [&](auto term) {
      total_ += cursor.fold(Total{}, [&](Total sum, Value value, auto) { return sum + term(value); }, std::plus{});
    };
    if (searches()) {
      greatest_.absorb(cursor, pass_.fold == Fold::position, pass_.reversal);
    } else if (pass_.fold == Fold::product) {
      total_ *=
          cursor.fold(Total{1}, [](Total product, Total value, auto) { return product * value; }, std::multiplies{});
    } else if (pass_.fold == Fold::squares) {
      add([](Total value) { return value * value; });
    } else if constexpr (!real) {
      const bool folds = pass_.fold == Fold::magnitudes && pass_.is_signed;
      add([&](Value value) { return folds && value < 0 ? -static_cast<Total>(value) : value; });
    } else if (pass_.fold == Fold::log_sum_exp) {
      exponentials_.absorb(cursor, false);
    } else {
      add(std::identity{});
    }
  }

  /// Joins the team's work, and gives the result.
  Value finish(auto team) {
    if (searches()) {
      greatest_.share(team, pass_.fold == Fold::position);
      return flipped(std::bit_cast<Bits>(greatest_.center));
    }
    if (real && pass_.fold == Fold::log_sum_exp) {
      exponentials_.share(team);
      total_ = exponentials_.sum;
    } else {
      total_ = team.all(total_, [&](Total a, Total b) { return pass_.fold == Fold::product ? a * b : a + b; });
    }
    if constexpr (real) {
      if (pass_.ending == Ending::mean) return total_ / static_cast<float>(pass_.count);
      if (pass_.ending == Ending::root) return std::sqrt(total_);
      if (pass_.ending != Ending::log) return total_;
      return std::log(total_) + (pass_.fold == Fold::log_sum_exp ? exponentials_.center : 0);
    } else {
      if (pass_.ending != Ending::mean) return total_;
      const bool negative = pass_.is_signed && static_cast<Value>(total_) < 0;
      const Total quotient = (negative ? -total_ : total_) / pass_.count;
      return negative ? -quotient : quotient;
    }
  }

  /// Where the greatest element lies in its line.
  uint32_t position() const { return greatest_.rank ^ pass_.reversal; }

  void store(std::span<std::byte> results, uint64_t index, Value value) const {
    const auto put = [&]<class Result>(Result result) { reinterpret_cast<Result*>(results.data())[index] = result; };
    const auto is = [&](DType a, DType b) { return pass_.type == a || pass_.type == b; };
    if constexpr (real) {
      pass_.type == DType::f32 ? put(value) : put(pass_.type == DType::f16 ? f16(value).bits : bf16(value).bits);
    } else {
      if (is(DType::i64, DType::u64)) return put(value);
      if (is(DType::i32, DType::u32)) return put(static_cast<uint32_t>(value));
      is(DType::i16, DType::u16) ? put(static_cast<uint16_t>(value)) : put(static_cast<uint8_t>(value));
    }
  }

 private:
  bool searches() const { return pass_.fold == Fold::greatest || pass_.fold == Fold::position; }
  Value flipped(Bits bits) const { return std::bit_cast<Value>(bits ^ static_cast<Bits>(pass_.flip)); }

  const Pass& pass_;
  Total total_ = pass_.fold == Fold::product ? 1 : 0;
  Greatest<Value> greatest_{std::bit_cast<Value>(static_cast<Bits>(pass_.floor))};
  Exponentials exponentials_;
};

/// `earlier` has the positions that go with `x`, if a pass before this one found them. Either output may be empty.
template <class T, Form F>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(group_threads)
    TREADLE_RESIDENT(4) void reduce_lines(const Lines& lines, const Pass& pass, std::span<const T> x,
                                          std::span<const int64_t> earlier, std::span<std::byte> results,
                                          std::span<int64_t> positions) {
  using Value = typename LineReduction<T>::Value;
  with_cursor<T, Value, F>(lines, [&](auto& cursor) {
    LineReduction<T> reduction(pass);
    for (uint32_t stretch = 0; stretch < cursor.stretches(); ++stretch) {
      cursor.seek(stretch);
      reduction.absorb(cursor, cursor.input(x));
    }
    const Value result = reduction.finish(cursor.team());
    if (!cursor.leads()) return;
    if (!results.empty()) reduction.store(results, cursor.result_offset(), result);
    if (positions.empty()) return;
    const Line<const int64_t> found = cursor.dense(earlier);
    positions[cursor.result_offset()] =
        earlier.empty() ? reduction.position() : found.first[reduction.position() * found.step];
  });
}

template <class T>
inline constexpr std::array forms{&reduce_lines<T, Form::vectors>, &reduce_lines<T, Form::elements>};

TREADLE_INSTANTIATE(treadle_reduce_f32, forms<float>);
TREADLE_INSTANTIATE(treadle_reduce_f16, forms<f16>);
TREADLE_INSTANTIATE(treadle_reduce_bf16, forms<bf16>);
TREADLE_INSTANTIATE(treadle_reduce_8, forms<int8_t>);
TREADLE_INSTANTIATE(treadle_reduce_32, forms<int32_t>);
TREADLE_INSTANTIATE(treadle_reduce_64, forms<int64_t>);
