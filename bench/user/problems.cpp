#include "user/problems.hpp"

#include <complex>
#include <numbers>
#include <numeric>

#include "random.hpp"
#include "user/common.hpp"

namespace treadle::bench {
namespace {

using Kind = Argument::Kind;

/// Adds an argument, and returns a view of its value at the start.
template <class T>
std::span<const T> add(Problem& problem, Kind kind, const std::vector<T>& values) {
  const Argument& added = problem.task.arguments.emplace_back(Argument{kind, bytes_of(values), sizeof(T)});
  return {reinterpret_cast<const T*>(added.bytes.data()), values.size()};
}

std::span<const float> add_random(Problem& problem, size_t count, float low = -1, float high = 1) {
  return add(problem, Kind::input, Random(problem.task.arguments.size()).values(count, low, high));
}

std::span<const uint8_t> add_random_bytes(Problem& problem, size_t count) {
  std::vector<uint8_t> bytes(count);
  std::ranges::generate(bytes, [random = Random(1)]() mutable { return random.bits() >> 32; });
  return add(problem, Kind::input, bytes);
}

void add_output(Problem& problem, size_t count, size_t element_size = sizeof(float)) {
  problem.task.arguments.push_back({Kind::output, Bytes(count * element_size, std::byte{poison}), element_size});
}

void add_scalars(Problem& problem, auto... values) { (add(problem, Kind::scalar, std::vector{values}), ...); }

void set_threads(Problem& problem, uint32_t width, uint32_t height = 1) {
  problem.task.threads = {width, height};
  if (height > 1) problem.task.group = {32, 8};
}

/// Sets up a kernel from one square image to another, and returns the first with the length of its side.
std::pair<std::span<const float>, int> add_images(Problem& problem, bool large) {
  int side = large ? 4000 : 2000;
  std::span<const float> in = add_random(problem, side * side);
  add_output(problem, in.size());
  add_scalars(problem, side, side);
  set_threads(problem, side, side);
  problem.memory_bound = true;
  return {in, side};
}

void saxpy(Problem& problem, bool large) {
  uint32_t count = large ? 1 << 24 : 1 << 22;
  add_scalars(problem, 1.5F);
  auto x = add_random(problem, count), y = add(problem, Kind::output, Random(7).values(count));
  set_threads(problem, count);
  problem.memory_bound = true;
  problem.reference.at = [=](size_t i) { return 1.5 * x[i] + y[i]; };
}

void stencil(Problem& problem, bool large) {
  problem.reference.at = [images = add_images(problem, large)](size_t i) -> double {
    auto [in, side] = images;
    int x = static_cast<int>(i % side), y = static_cast<int>(i / side);
    if (std::min(x, y) == 0 || std::max(x, y) == side - 1) return in[i];
    return (double{in[i]} + in[i - 1] + in[i + 1] + in[i - side] + in[i + side]) / 5;
  };
}

void blur(Problem& problem, bool large) {
  problem.reference.at = [images = add_images(problem, large)](size_t i) {
    auto [in, side] = images;
    auto tap = [last = side - 1](size_t centre, int step) {
      return std::clamp(static_cast<int>(centre) + step - 2, 0, last);
    };
    constexpr double binomial[] = {1, 4, 6, 4, 1};
    double sum = 0;
    for (int t = 0; t < 25; ++t)
      sum += binomial[t / 5] * binomial[t % 5] * in[tap(i / side, t / 5) * side + tap(i % side, t % 5)];
    return sum / 256;
  };
}

void transpose(Problem& problem, bool large) {
  auto [in, side] = add_images(problem, large);
  problem.task.threads[1] = (side + 31) / 32 * 8;
  problem.reference.at = [in = in, side = side](size_t i) { return in[i % side * side + i / side]; };
  problem.reference.tolerance = 0;
}

void histogram(Problem& problem, bool large) {
  auto data = add_random_bytes(problem, large ? 1 << 26 : 1 << 23);
  std::vector<double> counts(256);
  for (uint8_t value : data) ++counts[value];
  add(problem, Kind::output, std::vector<uint32_t>(counts.size()));
  set_threads(problem, data.size() / 64);
  problem.memory_bound = true;
  problem.reference = {.at = [=](size_t i) { return counts[i]; }, .tolerance = 0};
  problem.output_type = DType::u32;
}

void n_body(Problem& problem, bool large) {
  constexpr float softening = 0.01F;
  int count = large ? 65536 : 4096;
  std::vector<Body> start(count);
  Random random(1);
  for (Body& body : start)
    body = {random.between(-1, 1), random.between(-1, 1), random.between(-1, 1), random.between(1, 2)};
  auto bodies = add(problem, Kind::input, start);
  add_output(problem, count, sizeof(Body));
  add_scalars(problem, count, softening);
  set_threads(problem, count);
  auto at = [=](size_t i) {
    const Body& self = bodies[i / 4];
    double sum = 0;
    for (const Body& other : bodies) {
      std::array<double, 4> to{double{other.x} - self.x, double{other.y} - self.y, double{other.z} - self.z, 0};
      double squared = std::inner_product(to.begin(), to.end(), to.begin(), double{softening});
      sum += other.mass * to[i % 4] / (squared * std::sqrt(squared));
    }
    return sum;
  };
  // The kernel adds up to 65,536 terms one by one in f32.
  problem.reference = {.at = at, .samples = 256, .tolerance = 1e-4};
}

void black_scholes(Problem& problem, bool large) {
  constexpr float rate = 0.02F, volatility = 0.3F;
  uint32_t count = large ? 1 << 23 : 1 << 21;
  auto prices = add_random(problem, count, 5, 30), strikes = add_random(problem, count, 1, 100);
  auto years = add_random(problem, count, 0.25F, 10);
  add_output(problem, count);
  add_output(problem, count);
  add_scalars(problem, rate, volatility);
  set_threads(problem, count);
  problem.memory_bound = true;
  problem.reference.at = [=](size_t index) {
    size_t i = index % count;
    double sign = index < count ? 1 : -1, spread = volatility * std::sqrt(double{years[i]});
    double discounted = strikes[i] * std::exp(-double{rate} * years[i]);
    auto chance = [&](double shift) {
      return std::erfc(-sign * (std::log(prices[i] / discounted) / spread + shift) / std::numbers::sqrt2) / 2;
    };
    return sign * (prices[i] * chance(spread / 2) - discounted * chance(-spread / 2));
  };
}

/// Rows of 8 to 24 entries, each within 2,048 columns of the diagonal.
void spmv(Problem& problem, bool large) {
  uint32_t rows = large ? 1 << 19 : 1 << 17;
  std::vector<uint32_t> row_starts{0}, entries;
  Random random(1);
  for (uint32_t row = 0; row < rows; ++row) {
    for (uint64_t left = 8 + random.bits() % 17; left > 0; --left)
      entries.push_back((row + rows - 2048 + (random.bits() >> 28)) % rows);
    row_starts.push_back(entries.size());
  }
  auto starts = add(problem, Kind::input, row_starts), columns = add(problem, Kind::input, entries);
  auto values = add_random(problem, entries.size()), x = add_random(problem, rows);
  add_output(problem, rows);
  set_threads(problem, rows);
  problem.memory_bound = true;
  problem.reference.at = [=](size_t row) {
    double sum = 0;
    for (size_t j = starts[row]; j < starts[row + 1]; ++j) sum += double{values[j]} * x[columns[j]];
    return sum;
  };
}

void naive_matmul(Problem& problem, bool large) {
  int n = large ? 2000 : 500;
  auto a = add_random(problem, n * n), b = add_random(problem, n * n);
  add_output(problem, a.size());
  add_scalars(problem, n);
  set_threads(problem, n, n);
  problem.reference.samples = 1024;
  problem.reference.at = [=](size_t i) {
    double sum = 0;
    for (int k = 0; k < n; ++k) sum += double{a[i / n * n + k]} * b[k * n + i % n];
    return sum;
  };
}

void tiled_matmul(Problem& problem, bool large) {
  naive_matmul(problem, large);
  problem.task.group = {16, 16};
}

void reduction(Problem& problem, bool large) {
  uint32_t count = large ? 1 << 24 : 1 << 22;
  auto values = add_random(problem, count);
  add_output(problem, count / 256);
  set_threads(problem, count);
  problem.memory_bound = true;
  problem.reference.at = [=](size_t i) { return std::accumulate(&values[i * 256], &values[i * 256] + 256, 0.0); };
}

void mandelbrot(Problem& problem, bool large) {
  constexpr int limit = 256;
  int width = large ? 3072 : 768, height = width / 3 * 2;
  add_output(problem, width * height);
  add_scalars(problem, width, height, limit);
  set_threads(problem, width, height);
  auto at = [=](size_t i) -> double {
    auto [row, column] = std::div(static_cast<int>(i), width);
    std::complex<double> c(-2 + 3.0 * column / width, -1 + 2.0 * row / height), z;
    // How far an orbit in f32 can have strayed. Once that could change the count, the point has no right answer.
    constexpr double rounding = 0x1p-22;
    double doubt = 0;
    for (int count = 0; count < limit; ++count, z = z * z + c) {
      double size = std::abs(z);
      if (std::abs(size - 2) <= doubt + rounding) return unknowable;
      if (size > 2) return count;
      doubt = (2 * size + doubt) * doubt + rounding * (size * size + 3);
    }
    return limit;
  };
  problem.reference = {.at = at, .tolerance = 0};
  problem.output_type = DType::u32;
}

void grid_stride(Problem& problem, bool large) {
  saxpy(problem, large);
  problem.task.threads[0] /= 64;
}

void naive_histogram(Problem& problem, bool large) {
  histogram(problem, large);
  set_threads(problem, problem.task.arguments[0].count());
}

void naive_transpose(Problem& problem, bool large) {
  transpose(problem, large);
  problem.task.threads[1] = problem.task.threads[0];
}

void matvec(Problem& problem, bool large) {
  constexpr int columns = 500;
  int rows = large ? 1 << 16 : 1 << 13;
  auto matrix = add_random(problem, rows * columns), x = add_random(problem, columns);
  add_output(problem, rows);
  add_scalars(problem, columns);
  set_threads(problem, rows);
  problem.memory_bound = true;
  problem.reference.at = [=](size_t row) {
    return std::inner_product(x.begin(), x.end(), &matrix[row * columns], 0.0);
  };
}

void grayscale(Problem& problem, bool large) {
  uint32_t count = large ? 1 << 24 : 1 << 22;
  auto rgb = add_random_bytes(problem, size_t{3} * count);
  add_output(problem, count);
  set_threads(problem, count);
  problem.memory_bound = true;
  problem.reference.at = [=](size_t i) { return 0.299 * rgb[3 * i] + 0.587 * rgb[3 * i + 1] + 0.114 * rgb[3 * i + 2]; };
}

void box_filter(Problem& problem, bool large) {
  constexpr int radius = 3, span = 2 * radius + 1;
  problem.reference.at = [images = add_images(problem, large)](size_t i) {
    auto [in, side] = images;
    auto [y, x] = std::div(static_cast<int>(i), side);
    double sum = 0;
    for (int row = std::max(y - radius, 0); row <= std::min(y + radius, side - 1); ++row)
      for (int column = std::max(x - radius, 0); column <= std::min(x + radius, side - 1); ++column)
        sum += in[row * side + column];
    return sum / (span * span);
  };
  add_scalars(problem, radius);
}

}  // namespace

const std::vector<ProblemMaker>& problem_makers() {
  static const std::vector<ProblemMaker> makers{
      {"saxpy", true, saxpy},
      {"stencil", true, stencil},
      {"blur", true, blur},
      {"histogram", true, histogram},
      {"n-body", true, n_body},
      {"black-scholes", true, black_scholes},
      {"spmv", true, spmv},
      {"tiled-matmul", true, tiled_matmul},
      {"reduction", true, reduction},
      {"transpose", true, transpose},
      {"mandelbrot", false, mandelbrot},
      {"naive-matmul", false, naive_matmul},
      {"grid-stride", false, grid_stride},
      {"naive-histogram", false, naive_histogram},
      {"naive-transpose", false, naive_transpose},
      {"matvec", false, matvec},
      {"grayscale", false, grayscale},
      {"box-filter", false, box_filter},
  };
  return makers;
}

}  // namespace treadle::bench
