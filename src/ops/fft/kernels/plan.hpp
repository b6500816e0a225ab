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
  /// The points in memory of a line or, if a pass cuts it up, of all its parts.
  uint32_t count = 0;
  /// Whether an element is only a real part.
  bool real = false;
  /// Multiplies each part, just after a load or just before a store. An inverse transform conjugates at both ends.
  Complex scale{1, 1};
  Edge edge;
};

/// A divisor for places in a tile. While its product with the dividend is under 2^31, a quotient takes one product.
struct TileDivider {
  uint32_t divisor = 1, multiplier = 1U << 31;

  static constexpr TileDivider by(uint32_t divisor) { return {divisor, ((1U << 31) + divisor - 1) / divisor}; }
  uint32_t quotient(uint32_t n) const { return uint64_t{n + n} * multiplier >> 32; }
  Division divide(uint32_t n) const {
    const uint32_t whole = quotient(n);
    return {whole, n - whole * divisor};
  }
};

/// How a workgroup deals out `count` items of each of its lines, so that neighbouring threads touch neighbouring
/// memory.
struct Deal {
  uint32_t count;
  /// Whether neighbouring threads take different lines.
  bool across;
  /// The number of lines if so, and otherwise `count`.
  TileDivider fastest;
};

/// A large prime, a number whose powers give every other modulo that, and the roots of its order.
struct Prime {
  TileDivider modulus;
  uint32_t generator;
  Roots roots;
};

/// A round of butterflies, by decimation in frequency and in place.
struct Stage {
  uint32_t radix;
  /// The product of the earlier stages' radices.
  TileDivider done;
  /// The distance in the tile between a butterfly's points, and that less the earlier stage's times its radix.
  uint32_t leg, carry;
  /// Of the order of the transforms that are left before this stage.
  Roots roots;
  Deal deal;
  /// For a large prime: where its powers start in the group's table, and the butterflies that a group takes at once.
  uint32_t first_power;
  TileDivider at_once;
};

/// The largest butterfly that fits in a thread's registers.
inline constexpr uint32_t largest_radix = 16;

/// The radices that a kernel has such a butterfly for, as a bit for each. CUDA's images are a fifth of the size of the
/// others together, and so have more.
constexpr uint32_t radices_for(bool convolves, bool cuda) {
  const auto set = [](auto... radices) { return ((1U << radices) | ...); };
  if (convolves) return cuda ? set(4, 8, 10, 12, 16) : set(4, 6, 8);
  return set(2, 3, 4, 5, 7, 8, 16) | (cuda ? set(6, 9, 10, 12) : 0);
}

/// A larger prime's butterfly is a product with a matrix. Past this one, the three passes of a long convolution cost
/// less.
inline constexpr uint32_t largest_prime = 383;

/// Such a butterfly is shared out, this many pairs of results at a time: each load then feeds six products.
inline constexpr uint32_t share_pairs = 6;
constexpr uint32_t shares_of(uint32_t prime) { return (prime / 2 + share_pairs - 1) / share_pairs; }

/// The powers of its generator that a prime's last share reaches. The large primes of a pass add up to no more than the
/// largest, and are at most three.
constexpr uint32_t powers_of(uint32_t prime) { return prime / 2 + shares_of(prime) * share_pairs; }
inline constexpr uint32_t most_powers = largest_prime + 3 * share_pairs;

/// The most points that a GPU's workgroup holds: 64 KB, so that three share a multiprocessor.
inline constexpr uint32_t group_points = 8192, resident_groups = 3;
/// The most that a CPU's lane holds: 16 such lines fill half of a second-level cache.
inline constexpr uint32_t lane_points = 4096;
/// The threads of a workgroup, on a GPU and on the CPU.
inline constexpr uint32_t threads = 256, lanes = 16;
/// No line that fits has more stages than 3^8 or, with CUDA's radices, than 2 x 5^5.
inline constexpr uint32_t most_stages = 8, most_cuda_stages = 5;

/// One pass over memory. Its lines lie along three axes, and a workgroup transforms a box of them in the first two.
struct Plan {
  Side in, out;
  uint32_t length, lines;
  /// Along each of those two axes: the lines, those of a box, and the boxes. A box is as wide as the first or is flat.
  std::array<uint32_t, 2> extents;
  std::array<TileDivider, 2> box;
  std::array<Divider, 2> boxes;
  /// In the tile, a line is cut into as many parts as the first radix. These are a part's length, the distance from
  /// one to the next, which is odd to spread them over the banks, and that from one line to the next.
  TileDivider part;
  uint32_t pitch, line_pitch;
  /// Whether the first stage reads the buffer itself, and the last writes it. Otherwise whole lines are copied.
  bool reads_directly, writes_directly;
  Deal reading, writing;
  /// A long line is cut into `cuts` lines along one axis, which has a one in `cut_axis`. Point `k` of number `m` is its
  /// point `k * cuts + m`, and leaves multiplied by `twist(m * k)`.
  uint32_t cuts;
  std::array<uint32_t, 3> cut_axis;
  Roots twist;
  /// The large primes' stages are the last.
  uint32_t stage_count, prime_count;
  std::array<Prime, 3> primes;
  std::array<Stage, most_stages> stages;
};

/// What a pass of Bluestein's convolution does. One that goes both ways multiplies by a spectrum in between.
struct Convolution {
  bool forward, backward;
  /// Whether it reads the caller's lines or writes them, and so multiplies by the chirp.
  bool outermost;
};

}  // namespace treadle::ops::fft
