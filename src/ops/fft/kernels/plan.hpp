// What the host tells the kernels of a Fourier transform, and the roots of unity that both use.
#pragma once

#include <array>
#include <cstdint>
#include <numbers>

#include <treadle/ops/divider.hpp>
#include <treadle/vec.hpp>

namespace treadle::ops::fft {

/// Real and imaginary parts. Its operators act on each; `times` is the complex product.
using Complex = vec<float, 2>;

constexpr Complex times(Complex a, Complex b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }
constexpr Complex conjugate(Complex a) { return {a.x, -a.y}; }
constexpr Complex times_minus_i(Complex a) { return {a.y, -a.x}; }

/// The roots of unity of one order. Computing one costs a GPU less than fetching it from a table.
struct Roots {
  uint32_t order = 1;
  float quarters_each = 4, radians_each = 0;

  static constexpr Roots of(uint32_t order) {
    return {order, static_cast<float>(4.0 / order), static_cast<float>(std::numbers::pi / 2 / order)};
  }

  /// `exp(-2 pi i k / order)`, for `k` up to the order. Quarter turns come off in integers, so the angle that is left
  /// has a float's whole precision, and Taylor's series reach it too.
  constexpr Complex operator()(uint32_t k) const {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): either neighbour of a half will do
    const auto quarters = static_cast<uint32_t>(static_cast<float>(k) * quarters_each + 0.5F);
    const float x = static_cast<float>(static_cast<int32_t>(4 * k - quarters * order)) * radians_each, s = x * x;
    const float sine = x + x * s * (-1.F / 6 + s * (1.F / 120 + s * (-1.F / 5040 + s * (1.F / 362880))));
    const float cosine =
        1 + s * (-1.F / 2 + s * (1.F / 24 + s * (-1.F / 720 + s * (1.F / 40320 - s * (1.F / 3628800)))));
    const float real = quarters % 2 != 0 ? sine : cosine, imaginary = quarters % 2 != 0 ? cosine : sine;
    return {((quarters + 1) & 2) != 0 ? -real : real, (quarters & 2) != 0 ? imaginary : -imaginary};
  }
};

/// What happens to a line on its way into a transform, or out.
struct Edge {
  enum class Kind : uint32_t {
    none,
    /// Completes the spectrum of `size` real points from its first half.
    mirror,
    /// From the transform of `2 * size` real points, read as `size` complex ones, to twice their own spectrum.
    split,
    /// The other way, on conjugates.
    join,
    /// Multiplies `size` points by weights, and goes on with zeros.
    weigh,
  };
  Kind kind = Kind::none;
  uint32_t size = 0;
  /// Of order `2 * size`, to split and join.
  Roots roots;
};

/// Where lines lie in a buffer, in elements, and what happens to them there.
struct Side {
  /// From one line to the next along each of three axes, and from one point to the next.
  std::array<uint32_t, 3> strides{};
  uint32_t step = 1;
  /// The points of a line in memory.
  uint32_t count = 0;
  /// Whether an element is only a real part.
  bool real = false;
  /// Multiplies each part, just after a load or just before a store. An inverse transform conjugates at both ends.
  Complex scale{1, 1};
  Edge edge;
};

/// How a workgroup deals out `count` items of each of its lines, so that neighbouring threads touch neighbouring
/// memory.
struct Deal {
  uint32_t count;
  /// Whether neighbouring threads take different lines.
  bool across;
  /// The number of lines if so, and otherwise `count`.
  Divider fastest;
};

/// A round of butterflies, by decimation in frequency and in place.
struct Stage {
  Divider radix;
  /// The product of the earlier stages' radices.
  Divider done;
  /// The distance in the tile between a butterfly's points.
  uint32_t leg;
  /// Of the order of the transforms that are left before this stage.
  Roots roots;
  Deal deal;
};

/// The radices that have a butterfly.
inline constexpr std::array<uint32_t, 7> radices{16, 8, 7, 5, 4, 3, 2};

/// The most points that a GPU's workgroup holds: 64 KB, so that three share a multiprocessor.
inline constexpr uint32_t group_points = 8192;
/// The most that a CPU's lane holds: 16 such lines fill half of a second-level cache.
inline constexpr uint32_t lane_points = 4096;
/// The threads of a workgroup, on a GPU and on the CPU.
inline constexpr uint32_t threads = 256, lanes = 16;

/// One pass over memory. A workgroup transforms a few neighbours along the first axis of the lines.
struct Plan {
  Side in, out;
  uint32_t length, lines;
  /// The lines along the first axis, the groups that take them, and the lines along the second.
  uint32_t line_count;
  Divider blocks, middle;
  /// In the tile, a line is cut into as many parts as the first radix. These are a part's length, the distance from
  /// one to the next, which is odd to spread them over the banks, and that from one line to the next.
  Divider part;
  uint32_t pitch, line_pitch;
  /// Whether the first stage reads the buffer itself, and the last writes it. Otherwise whole lines are copied.
  bool reads_directly, writes_directly;
  Deal reading, writing;
  /// In a long transform, point `k` of the line at `m` along `twist_axis` leaves multiplied by `twist(m * k)`.
  uint32_t twist_axis;
  Roots twist;
  /// No length that fits has more stages than 3^8.
  uint32_t stage_count;
  std::array<Stage, 8> stages;
};

}  // namespace treadle::ops::fft
