// Layer, RMS, group and batch normalisation.
#include "ops/reduce/kernels/transform.hpp"

using namespace treadle;
using namespace treadle::reduce;

/// Those that were left out are empty.
template <class T>
struct NormTensors {
  std::span<const T> x, residual, weight, bias, given_mean, given_variance;
  std::span<T> out, sum;
  std::span<float> mean, inverse_deviation;
};

template <class T>
struct NormLine {
  using Summary = Moments;

  const Lines& lines;
  const Normalization& norm;
  const NormTensors<T>& tensors;
  /// Before the parameters of its element or run, a result is `(held - center) * factor + bias`.
  float center = 0, factor = 1, bias = 0;
  size_t first_parameter = 0;

  void load(auto& cursor) const {
    if (tensors.residual.empty()) return cursor.load([](T x) -> float { return x; }, cursor.input(tensors.x));
    cursor.load([](float x, float residual) { return x + residual; }, cursor.input(tensors.x),
                cursor.dense(tensors.residual));
  }
  void reload(auto& cursor) const { load(cursor); }
  void absorb(auto& cursor, Summary& own) const { own.absorb(cursor, norm.centers); }
  void share(Summary& summary, auto team) const { summary.share(team, norm.centers); }

  void settle(const auto& cursor, const Summary& /*own*/, const Summary& whole) {
    first_parameter = size_t{norm.period.divide(cursor.line).remainder} * norm.per_line;
    // The centre is the mean but for rounding, which the sum of distances shows.
    const float each = fast::reciprocal(static_cast<float>(lines.length));
    const float error = norm.centers ? whole.sums.x * each : 0;
    float variance = whole.sums.y * each - error * error;
    variance = variance < 0 ? 0 : variance;
    center = whole.center;
    if (!tensors.given_mean.empty()) {
      center = tensors.given_mean[first_parameter];
      variance = tensors.given_variance[first_parameter];
    }
    factor = fast::rsqrt(variance + norm.epsilon);
    bias = norm.centers ? -error * factor : 0;
    if (cursor.leads() && cursor.part == 0) {
      if (!tensors.mean.empty()) tensors.mean[cursor.line] = center + error;
      if (!tensors.inverse_deviation.empty()) tensors.inverse_deviation[cursor.line] = factor;
    }
    if (norm.parameters != Parameters::by_line) return;
    const vec<float, 2> parameters = parameters_at(first_parameter);
    factor *= parameters.x;
    bias = bias * parameters.x + parameters.y;
  }

  vec<float, 2> parameters_at(size_t index) const {
    return {tensors.weight.empty() ? 1 : float{tensors.weight[index]},
            tensors.bias.empty() ? 0 : float{tensors.bias[index]}};
  }

  void write(auto& cursor) const {
    if (!tensors.sum.empty())
      cursor.each([&](const auto& held, auto index) { cursor.write(cursor.dense(tensors.sum), index, held); });
    cursor.each([&](const auto& held, auto index) {
      auto results = (held - center) * factor + bias;
      const auto read = [&](std::span<const T> table) {
        return vec_cast<float>(cursor.read({table.data(), 1}, index));
      };
      if (norm.parameters == Parameters::weights_and_biases) {
        results = results * read(tensors.weight) + read(tensors.bias);
      } else if (norm.parameters == Parameters::weights) {
        results *= read(tensors.weight);
      } else if (norm.parameters == Parameters::by_run) {
        const vec<float, 2> parameters =
            cursor.in_run(index, norm.run, [&](size_t run) { return parameters_at(first_parameter + run); });
        results = results * parameters.x + parameters.y;
      }
      cursor.write(cursor.dense(tensors.out), index, results);
    });
  }
};

/// The 32 values that come of 16-bit elements, with their parameters, need more than 64 registers, and so do the
/// addresses of 16 single elements.
template <class T, Form F>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(group_threads)
    TREADLE_RESIDENT(sizeof(T) == 2 || F == Form::elements || F == Form::cluster_elements ? 3 : 4) void normalize(
        const Lines& lines, Phase phase, std::span<Words> parts, const Normalization& norm, std::span<const T> x,
        std::span<const T> residual, std::span<const T> weight, std::span<const T> bias, std::span<const T> given_mean,
        std::span<const T> given_variance, std::span<T> out, std::span<T> sum, std::span<float> mean,
        std::span<float> inverse_deviation) {
  const NormTensors<T> tensors{x,   residual, weight,           bias, given_mean, given_variance, out,
                               sum, mean,     inverse_deviation};
  with_cursor<T, float, F, true>(lines, [&](auto& cursor) {
    cursor.prefetch_later(x);
    cursor.prefetch_later(residual);
    transform(lines, phase, parts, cursor, NormLine<T>{lines, norm, tensors});
  });
}

TREADLE_INSTANTIATE(treadle_norm_f32, TREADLE_FORMS(normalize, float));
TREADLE_INSTANTIATE(treadle_norm_f16, TREADLE_FORMS(normalize, f16));
TREADLE_INSTANTIATE(treadle_norm_bf16, TREADLE_FORMS(normalize, bf16));
