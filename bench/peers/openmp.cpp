// The user kernels as OpenMP loops, compiled for this very machine.
#include <map>

#include "peers/host.hpp"
#include "user/common.hpp"

namespace treadle::bench {
namespace {

/// The kernels whose threads never meet are the bodies of loops over `x` and `y`.
struct Thread {
  uint32_t x, y;
  Thread thread_id() const { return *this; }
  static Thread thread_count() { return {1, 1}; }  // for `grid_stride`, which runs in the form below
  static std::atomic_ref<uint32_t> atomic_ref(uint32_t& word) { return std::atomic_ref(word); }
#define TREADLE_KERNEL [[gnu::always_inline]]
#include "user/further.hpp"
#include "user/independent.hpp"
};

void for_each_thread(std::array<uint32_t, 2> threads, auto body) {
  uint32_t width = threads[0], height = threads[1];
  if (height == 1) {
#pragma omp parallel for firstprivate(body)
    for (uint32_t x = 0; x < width; ++x) body(Thread{x, 0});
  } else {
    // Rows go out a few at a time, since they may differ in cost.
#pragma omp parallel for firstprivate(body, width) schedule(dynamic, 16)
    for (uint32_t y = 0; y < height; ++y)
      for (uint32_t x = 0; x < width; ++x) body(Thread{x, y});
  }
}

// The kernels with barriers or grid strides keep their algorithms, in the loops that one would write for a CPU.

void histogram(std::span<const uint8_t> data, std::span<uint32_t> bins) {
  uint32_t* counts = bins.data();
#pragma omp parallel for reduction(+ : counts[ : 256])
  for (uint8_t value : data) ++counts[value];
}

void grid_stride(float a, std::span<const float> x, std::span<float> y) {
#pragma omp parallel for firstprivate(a, x, y)
  for (size_t i = 0; i < y.size(); ++i) y[i] = a * x[i] + y[i];
}

void tiled_matmul(std::span<const float> a, std::span<const float> b, std::span<float> c, int n) {
  constexpr int side = 16;
  auto each_in_tile = [](auto visit) {
    for (int y = 0; y < side; ++y)
      for (int x = 0; x < side; ++x) visit(y, x);
  };
#pragma omp parallel for firstprivate(a, b, c, n)
  for (int top = 0; top < n; top += side) {
    for (int first = 0; first < n; first += side) {
      float left[side][side], right[side][side], sums[side][side] = {};
      for (int start = 0; start < n; start += side) {
        each_in_tile([&](int y, int x) {
          left[y][x] = top + y < n && start + x < n ? a[(top + y) * n + start + x] : 0;
          right[y][x] = first + x < n && start + y < n ? b[(start + y) * n + first + x] : 0;
        });
        each_in_tile([&](int y, int x) {
          for (int k = 0; k < side; ++k) sums[y][x] += left[y][k] * right[k][x];
        });
      }
      each_in_tile([&](int y, int x) {
        if (top + y < n && first + x < n) c[(top + y) * n + first + x] = sums[y][x];
      });
    }
  }
}

void reduction(std::span<const float> values, std::span<float> sums) {
#pragma omp parallel for firstprivate(values, sums)
  for (size_t group = 0; group < sums.size(); ++group) {
    float partial[256];
    for (size_t own = 0; own < 256; ++own)
      partial[own] = group * 256 + own < values.size() ? values[group * 256 + own] : 0;
    for (size_t half = 128; half > 0; half /= 2)
      for (size_t own = 0; own < half; ++own) partial[own] += partial[own + half];
    sums[group] = partial[0];
  }
}

void transpose(std::span<const float> in, std::span<float> out, int width, int height) {
  constexpr int side = 32;
#pragma omp parallel for firstprivate(in, out, width, height)
  for (int top = 0; top < height; top += side)
    for (int left = 0; left < width; left += side)
      for (int x = left; x < std::min(left + side, width); ++x)
        for (int y = top; y < std::min(top + side, height); ++y) out[x * height + y] = in[y * width + x];
}

/// A parameter of type `T` from its argument, which lies in `memory`.
template <class T>
T parameter(const Argument& argument, const host::Memory& memory) {
  if constexpr (std::is_arithmetic_v<T>)
    return *reinterpret_cast<const T*>(memory.get());
  else
    return T(reinterpret_cast<T::pointer>(memory.get()), argument.count());
}

using Call = std::function<void(const UserTask&, const std::vector<host::Memory>&)>;

/// Gives `function` the task and its arguments as `Parameters`.
template <class... Parameters>
Call unpacking(auto function) {
  return [=](const UserTask& task, const std::vector<host::Memory>& memory) {
    [&]<size_t... I>(std::index_sequence<I...>) {
      function(task, parameter<Parameters>(task.arguments[I], memory[I])...);
    }(std::index_sequence_for<Parameters...>());
  };
}

template <class... Parameters>
Call call_of(void (*function)(Parameters...)) {
  return unpacking<Parameters...>([=](const UserTask&, Parameters... values) { function(values...); });
}

template <auto Body, class... Parameters>
Call call_of(void (Thread::*)(Parameters...)) {
  return unpacking<Parameters...>([](const UserTask& task, Parameters... values) {
    for_each_thread(task.threads, [=](Thread thread) { (thread.*Body)(values...); });
  });
}

}  // namespace

void bench_user(const UserTask& task, Contenders& contenders) {
#define BENCH_ENTRY(name) {#name, call_of<&Thread::name>(&Thread::name)},
  const std::map<std::string, Call> calls{{"histogram", call_of(histogram)},
                                          {"grid_stride", call_of(grid_stride)},
                                          {"tiled_matmul", call_of(tiled_matmul)},
                                          {"reduction", call_of(reduction)},
                                          {"transpose", call_of(transpose)},
                                          BENCH_INDEPENDENT_KERNELS(BENCH_ENTRY) BENCH_FURTHER_KERNELS(BENCH_ENTRY)};
  host::Copies copies = host::copies_of(task);
  auto call = [&task, copies, kernel = calls.at(task.kernel)](size_t copy) { kernel(task, copies[copy]); };
  contenders.push_back({"OpenMP", in_turn(task.copies, call), host::reader(task, copies)});
}

}  // namespace treadle::bench
