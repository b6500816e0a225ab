// The accuracy of <cmath>, <complex> and fast::, against the host's long double. Each test records the worst errors
// that it finds as properties, which --gtest_output=json shows.
#include <gmock/gmock.h>

#include <bit>
#include <map>
#include <numbers>
#include <random>

#include "language/functions.hpp"
#include "maths.treadle.hpp"
#include "support/devices.hpp"

namespace {

using Exact = long double;

/// Every pair of special values, then numbers of every size.
template <class T>
std::array<std::vector<T>, 2> arguments() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> specials{
      0, 0.5, 1, 2, 2.5, 3, 44, 45, 100, 1000, Limits::min(), Limits::max(), Limits::infinity(), Limits::quiet_NaN()};
  for (size_t i = 0, count = specials.size(); i < count; ++i) specials.push_back(-specials[i]);
  std::array<std::vector<T>, 2> result;
  for (T x : specials)
    for (T y : specials) result[0].push_back(x), result[1].push_back(y);

  std::mt19937_64 random(1);
  const auto sample = [&]() -> T {
    const double unit = std::uniform_real_distribution(-1.0, 1.0)(random);
    switch (random() % 8) {
      case 0:
        return std::ldexp(std::copysign(1, unit) + unit,
                          Limits::min_exponent + static_cast<int>(random() % (2 * Limits::max_exponent - 4)));
      case 1: return std::ldexp(unit, static_cast<int>(random() % 50) - 25);
      case 2: return static_cast<Exact>(random() % (1 << random() % 22)) * std::numbers::pi_v<Exact> / 2;
      case 3: return unit * Limits::max_exponent;
      case 4: return 1 + unit / 2;
      case 5: return unit * 30;
      case 6: return unit * 4;
      default: return unit;
    }
  };
  for (auto& values : result) std::generate_n(std::back_inserter(values), 20000, sample);
  return result;
}

/// The error in units in the last place of `scale`. A denormal may have been flushed.
template <class T>
double ulps(T actual, Exact expected, Exact scale) {
  using Limits = std::numeric_limits<T>;
  constexpr double wrong = std::numeric_limits<double>::infinity();
  if (std::isnan(actual) || std::isnan(expected)) return std::isnan(actual) && std::isnan(expected) ? 0 : wrong;
  if (expected == 0 && std::signbit(actual) != std::signbit(expected)) return wrong;
  if (std::isinf(actual) || std::isinf(expected)) return actual == static_cast<T>(expected) ? 0 : wrong;
  if (actual == 0 && std::fabs(expected) < Limits::min()) return 0;
  const int exponent = std::max(std::ilogb(scale), Limits::min_exponent - 1);
  return static_cast<double>(std::ldexp(std::fabs(actual - expected), Limits::digits - 1 - exponent));
}

/// The worst error of each function.
class Errors {
 public:
  void note(const std::string& name, double bound, double error, double x, double y = 0) {
    Worst& worst = worst_[name];
    if (!(error <= worst.error) && !std::isnan(worst.error)) worst = {error, bound, x, y};
  }
  void check() const {
    for (const auto& [name, worst] : worst_) {
      EXPECT_LE(worst.error, worst.bound) << name << " at " << worst.x << ", " << worst.y;
      testing::Test::RecordProperty(name, std::to_string(worst.error));
    }
  }

 private:
  struct Worst {
    double error = 0, bound = 0, x = 0, y = 0;
  };
  std::map<std::string, Worst> worst_;
};

class Maths : public treadle::test::OnEachDevice {
 protected:
  template <class T>
  void check_bounds(auto kernel) {
    const auto inputs = arguments<T>();
    const auto& [x, y] = inputs;
    std::vector<T> out(x.size() * language::function_slots);
    treadle::run(device(), kernel, x.size(), x, y, out);
    Errors errors;
    for (size_t i = 0; i < x.size(); ++i) {
      size_t next = i;
      const auto compare = [&](const std::string& name, int bound, Exact expected) {
        // lgamma has zeros among the negative numbers, near which only its absolute error is small.
        const Exact scale = std::max<Exact>(std::fabs(expected), name == "lgamma" && x[i] < 0 ? 4 : 0);
        errors.note(name, bound, ulps(out[next], expected, scale), x[i], y[i]);
        next += x.size();
      };
      language::rounded_functions<Exact>(x[i], y[i], compare);
      language::exact_functions(x[i], y[i], compare);
    }
    errors.check();
  }
};
TREADLE_ON_EACH_DEVICE(Maths);

TEST_P(Maths, FloatFunctionsKeepTheirBounds) { check_bounds<float>(kernels::evaluate_f32); }

TEST_P(Maths, DoubleFunctionsKeepTheirBounds) {
  if (!device().features().has(treadle::Feature::f64)) GTEST_SKIP() << "the device lacks f64";
  check_bounds<double>(kernels::evaluate_f64);
}

TEST_P(Maths, ComplexFunctionsKeepTheirBoundsAndBranchCuts) {
  std::vector<float> real{2, 2, -2, -2, 0.0F, -0.0F, 0.0F, -0.0F}, imag{0.0F, -0.0F, 0.0F, -0.0F, 2, 2, -2, -2};
  std::mt19937 random(1);
  for (auto* parts : {&real, &imag})
    std::generate_n(std::back_inserter(*parts), 2000,
                    [&] { return std::ldexp(std::uniform_real_distribution(-1.0F, 1.0F)(random), 4 - random() % 8); });
  std::vector<float> out(real.size() * language::function_slots);
  treadle::run(device(), kernels::evaluate_complex, real.size(), real, imag, out);
  Errors errors;
  for (size_t i = 0; i < real.size(); ++i) {
    size_t next = i;
    language::complex_functions<Exact>(
        {real[i], imag[i]}, [&](const char* name, int bound, std::complex<Exact> expected) {
          for (const Exact part : {expected.real(), expected.imag()}) {
            errors.note(name, bound, ulps(out[next] + 0.0F, part + 0, std::abs(expected)), real[i], imag[i]);
            next += real.size();
          }
        });
  }
  errors.check();
}

TEST_P(Maths, FastFunctionsAreClose) {
  std::vector<float> in{44, 45, 100, -100, 1000};
  for (int i = -2000; i < 2000; ++i) in.push_back((static_cast<float>(i) + 0.5F) / 200);
  std::vector<float> out(12 * in.size());
  treadle::run(device(), kernels::evaluate_fast, in.size(), in, out);
  Errors errors;
  for (size_t i = 0; i < in.size(); ++i) {
    const double x = in[i], a = std::fabs(x);
    const float* actual = &out[12 * i];
    const auto expect = [&](const char* name, double expected, double scale, double bound, bool in_range = true) {
      const double error = std::fabs(*actual++ - expected) / std::fabs(scale);
      if (in_range) errors.note(name, bound, error * 0x1p23, x);
    };
    // Bounds are Vulkan's, the loosest, in units of 2^-23 of the scale.
    expect("log", std::log(a), 1 + std::fabs(std::log(a)), 4);
    expect("log2", std::log2(a), 1 + std::fabs(std::log2(a)), 4);
    expect("sqrt", std::sqrt(a), std::sqrt(a), 4);
    expect("rsqrt", 1 / std::sqrt(a), 1 / std::sqrt(a), 4);
    expect("pow", std::pow(a, 1.5), std::pow(a, 1.5), 64);
    expect("reciprocal", 1 / a, 1 / a, 4);
    expect("divide", 3 / x, 3 / x, 4);
    expect("exp", std::exp(x), std::exp(x) * (1 + a), 4, a < 80);
    expect("exp2", std::exp2(x), std::exp2(x) * (1 + a), 4, a < 120);
    expect("sin", std::sin(x), 1, 0x1p12, a < std::numbers::pi);
    expect("cos", std::cos(x), 1, 0x1p12, a < std::numbers::pi);
    expect("tanh", std::tanh(x), 1, 8);
  }
  errors.check();
}

}  // namespace
