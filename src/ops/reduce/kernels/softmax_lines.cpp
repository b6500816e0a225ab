// Softmax and its logarithm.
#include "ops/reduce/kernels/row_cursor.hpp"
#include "ops/reduce/kernels/softmax_plan.hpp"
#include "ops/reduce/kernels/transform.hpp"

using namespace treadle;
using namespace treadle::reduce;

template <class T>
struct SoftmaxLine {
  using Summary = Exponentials;

  Line<const T> x;
  Line<T> out;
  bool logarithm;
  /// A result is `(held - offset) * factor + bias`. Unless this is the logarithm, `held` is `exp(x - center)`.
  float center = 0, offset = 0, factor = 1, bias = 0;

  void load(auto& cursor) const {
    cursor.load([](T value) -> float { return value; }, x);
  }
  void absorb(auto& cursor, Summary& own) const { own.absorb(cursor, !logarithm); }
  static void share(Summary& summary, auto team) { summary.share(team); }

  void settle(const auto& /*cursor*/, const Summary& own, const Summary& whole) {
    // A line with an infinity has no softmax.
    const float sum = std::isinf(whole.sum) ? std::numeric_limits<float>::quiet_NaN() : whole.sum;
    if (logarithm) {
      offset = whole.center;
      bias = -std::log(sum);
    } else {
      center = own.center;
      factor = fast::divide(fast::exp(center - whole.center), sum);
    }
  }

  void reload(auto& cursor) const {
    const auto convert = [&](float value) {
      const float power = fast::exp(value - center);
      return logarithm ? value : power;
    };
    cursor.load(convert, x);
  }

  void write(auto& cursor) const {
    cursor.each([&](const auto& held, auto index) { cursor.write(out, index, (held - offset) * factor + bias); });
  }
};

template <class T, Form F>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(group_threads)
    TREADLE_RESIDENT(4) void softmax(const Lines& lines, Phase phase, std::span<Words> parts, bool logarithm,
                                     std::span<const T> x, std::span<T> out) {
  with_cursor<T, float, F, true>(lines, [&](auto& cursor) {
    cursor.prefetch_later(x);
    transform(lines, phase, parts, cursor, SoftmaxLine<T>{cursor.input(x), cursor.dense(out), logarithm});
  });
}

/// For rows of which each thread holds `Count` elements.
template <class T, uint32_t Count>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(group_threads) void softmax_rows(const Lines& lines, bool logarithm,
                                                                                std::span<const T> x,
                                                                                std::span<T> out) {
  target::require(Feature::vulkan);
  // The form for such devices rounds to f16 in one instruction, and any other in fourteen.
  if (std::same_as<T, f16> && target::has(Feature::cooperative_matrix)) target::require(Feature::cooperative_matrix);
  RowCursor<T, Count> cursor(lines, -std::numeric_limits<float>::infinity());
  transform(lines, Phase::both, {}, cursor, SoftmaxLine<T>{cursor.row(x), cursor.row(out), logarithm});
}

template <class T>
constexpr std::array row_kernels{&softmax_rows<T, row_holdings[0]>, &softmax_rows<T, row_holdings[1]>};

TREADLE_INSTANTIATE(treadle_softmax_rows_f32, row_kernels<float>);
TREADLE_INSTANTIATE(treadle_softmax_rows_f16, row_kernels<f16>);
TREADLE_INSTANTIATE(treadle_softmax_rows_bf16, row_kernels<bf16>);
TREADLE_INSTANTIATE(treadle_softmax_f32, TREADLE_FORMS(softmax, float));
TREADLE_INSTANTIATE(treadle_softmax_f16, TREADLE_FORMS(softmax, f16));
TREADLE_INSTANTIATE(treadle_softmax_bf16, TREADLE_FORMS(softmax, bf16));
