#include <treadle/kernel.hpp>

#include "language/functions.hpp"

template <class T>
TREADLE_KERNEL TREADLE_UNCHECKED void evaluate(std::span<const T> x, std::span<const T> y, std::span<T> out) {
  const uint32_t i = treadle::thread_id().x;
  size_t next = i;
  const auto store = [&](const char*, int, T result) {
    out[next] = result;
    next += x.size();
  };
  language::rounded_functions(x[i], y[i], store);
  language::exact_functions(x[i], y[i], store);
}
TREADLE_INSTANTIATE(evaluate_f32, evaluate<float>);
TREADLE_INSTANTIATE(evaluate_f64, evaluate<double>);

TREADLE_KERNEL TREADLE_UNCHECKED void evaluate_complex(std::span<const float> real, std::span<const float> imag,
                                                       std::span<float> out) {
  const uint32_t i = treadle::thread_id().x;
  size_t next = i;
  language::complex_functions(std::complex(real[i], imag[i]), [&](const char*, int, std::complex<float> result) {
    out[next] = result.real();
    out[next + real.size()] = result.imag();
    next += 2 * real.size();
  });
}

/// Writes twelve results for each thread. The first six take positive numbers.
TREADLE_KERNEL void evaluate_fast(std::span<const float> in, std::span<float> out) {
  namespace fast = treadle::fast;
  const uint32_t i = treadle::thread_id().x;
  const float x = in[i], a = std::fabs(x);
  const float results[] = {fast::log(a),       fast::log2(a),       fast::sqrt(a),      fast::rsqrt(a),
                           fast::pow(a, 1.5F), fast::reciprocal(a), fast::divide(3, x), fast::exp(x),
                           fast::exp2(x),      fast::sin(x),        fast::cos(x),       fast::tanh(x)};
  for (uint32_t k = 0; k < 12; ++k) out[12 * i + k] = results[k];
}
