// What the benchmark asks of a peer. Each peer is a shared object, peers/BACKEND.FAMILY.NAME.so beside the program,
// that defines the function of its family.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <treadle/reflection.hpp>

namespace treadle::bench {

using Bytes = std::vector<std::byte>;

/// What every byte of an output starts as: a NaN in each floating-point type, and -1 as an integer.
inline constexpr uint8_t poison = 0xff;

/// Makes a fixed number of calls, and returns when all have finished.
using Batch = std::function<void()>;

/// One way to do a case, with its data in place.
struct Contender {
  std::string name;
  /// Prepares a batch in which call `i` works on copy `i % copies` of the data.
  std::function<Batch(size_t calls)> prepare;
  /// The outputs of copy 0, end to end.
  std::function<Bytes()> output;
  DType output_type = DType::f32;
};

using Contenders = std::vector<Contender>;

/// What every task says.
struct Task {
  /// Which of the back end's devices to use.
  int ordinal = 0;
  /// How many copies of the data to rotate through.
  size_t copies = 1;
};

/// `batch` products of dense row-major matrices, each `m` x `k` by `k` x `n`.
struct GemmTask : Task {
  DType type = DType::f32;
  size_t m = 0, n = 0, k = 0, batch = 1;
  /// Whether the left operand is stored `k` x `m`, and the right one `n` x `k`.
  bool transpose_lhs = false, transpose_rhs = true;
  Bytes lhs, rhs;
  size_t product_bytes = 0;
};

/// One argument of a kernel.
struct Argument {
  enum class Kind : uint8_t { scalar, input, output };
  Kind kind;
  /// Its value at the start.
  Bytes bytes;
  size_t element_size;

  size_t count() const { return bytes.size() / element_size; }
};

/// A launch of one of the kernels in user/.
struct UserTask : Task {
  std::string kernel;
  std::array<uint32_t, 2> threads{1, 1};
  /// The workgroup for peers that need one: the kernel's own, or else the usual choice.
  std::array<uint32_t, 2> group{256, 1};
  std::vector<Argument> arguments;
};

/// Launches of `add` too small to take any time themselves.
struct LaunchTask : Task {
  enum class Kind : uint8_t {
    stream,  ///< one after another, with no wait
    replay,  ///< recorded once, and run as a whole
    wait,    ///< with a wait after each
  };
  Kind kind = Kind::stream;
  std::vector<float> a, b;
};

/// Each adds what it can do to `contenders`, and nothing for a task that it cannot.
extern "C" {
void bench_gemm(const GemmTask& task, Contenders& contenders);
void bench_user(const UserTask& task, Contenders& contenders);
void bench_launch(const LaunchTask& task, Contenders& contenders);
}

/// A `Contender::prepare` for work that has finished when `call(copy)` returns, or else once `wait` has.
inline auto in_turn(size_t copies, const std::function<void(size_t)>& call, const std::function<void()>& wait = [] {}) {
  return [=](size_t calls) -> Batch {
    return [=] {
      for (size_t i = 0; i < calls; ++i) call(i % copies);
      wait();
    };
  };
}

/// The outputs of `task`, end to end. `read(argument, destination)` fetches one.
inline Bytes gather_outputs(const UserTask& task, const std::function<void(size_t, std::span<std::byte>)>& read) {
  Bytes all;
  for (size_t i = 0; i < task.arguments.size(); ++i) {
    if (task.arguments[i].kind != Argument::Kind::output) continue;
    size_t size = task.arguments[i].bytes.size();
    all.resize(all.size() + size);
    read(i, std::span(all).last(size));
  }
  return all;
}

}  // namespace treadle::bench
