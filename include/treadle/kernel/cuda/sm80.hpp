// The matrix and copy instructions of compute capability 8.0. Use them behind `Feature::sm_80`.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>

#include <treadle/float16.hpp>
#include <treadle/kernel/native.hpp>

namespace treadle::sm80 {

/// The lanes of a warp.
inline constexpr uint32_t warp_size = 32;

/// A place in workgroup memory as the instructions take it.
using SharedAddress = uint32_t;

/// The address of `pointer`, which points into workgroup memory.
inline SharedAddress shared_address(const void* pointer) {
  SharedAddress address;
  native::emit<"mov.u32 $0, $1;">(native::out(address), native::in(pointer));
  return address;
}

/// A panel is 64 rows of 64 16-bit elements: a row spans all 32 banks once.
inline constexpr uint32_t panel_side = 64, panel_row_bytes = 128, panel_bytes = panel_side * panel_row_bytes;

/// Where 16-byte piece `piece` of row `row` lies in a panel. The exclusive or puts the same piece of eight successive
/// rows in different banks. It is the pattern that the copy engine and `wgmma` call the 128-byte swizzle.
constexpr uint32_t swizzled(uint32_t row, uint32_t piece) { return row * panel_row_bytes + (piece ^ (row % 8)) * 16; }

/// Starts copying `bytes`, at most 16, from device memory, and fills the rest of 16 with zeros. Both ends are aligned.
inline void copy_async(SharedAddress to, const void* from, uint32_t bytes) {
  native::emit<"cp.async.cg.shared.global [$0], [$1], 16, $2;">(native::in(to), native::in(from), native::in(bytes));
}

/// Closes a group of this thread's copies.
inline void commit_copies() { native::emit<"cp.async.commit_group;">(); }

/// Waits for all but the last `Pending` groups of this thread's copies.
template <size_t Pending>
void wait_for_copies() {
  native::emit<native::Text("cp.async.wait_group ") + native::number<Pending>() + native::Text(";")>();
}

/// A lane's share of four 8 x 8 matrices of 16-bit elements: of each, row `lane / 4` and two columns from
/// `lane % 4 * 2`.
using Fragment = std::array<uint32_t, 4>;

/// Reads four 8 x 8 matrices, each of whose rows is named by one lane.
template <bool Transposed>
Fragment load_matrices(SharedAddress row) {
  Fragment fragment;
  if constexpr (Transposed)
    native::emit<"ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {$0}, [$1];">(native::out(fragment), native::in(row));
  else
    native::emit<"ldmatrix.sync.aligned.m8n8.x4.shared.b16 {$0}, [$1];">(native::out(fragment), native::in(row));
  return fragment;
}

/// How PTX spells `f16` or `bf16`.
template <class T>
inline constexpr auto type_name = [] {
  if constexpr (std::same_as<T, f16>)
    return native::Text("f16");
  else
    return native::Text("bf16");
}();

/// Rounds two floats to `T`, the first into the low half.
template <class T>
uint32_t pack(float low, float high) {
  uint32_t pair;
  native::emit<native::Text("cvt.rn.") + type_name<T> + native::Text("x2.f32 $0, $2, $1;")>(
      native::out(pair), native::in(low), native::in(high));
  return pair;
}

/// Adds a 16 x 16 x 16 product to the eight floats at `sums`. The matrices of `left` and `sums` go down and then
/// across; so do those of `right`, whose rows run along K.
template <class T>
void mma(float* sums, const Fragment& left, const Fragment& right) {
  using native::Text;
  static constexpr auto name = Text("mma.sync.aligned.m16n8k16.row.col.f32.") + type_name<T> + Text(".") + type_name<T>;
  using Half = native::Operand<'+', float, 4>;
  using Pair = native::Operand<'<', uint32_t, 2>;
  native::emit<name + Text(".f32 {$0}, {$2}, {$3}, {$0}; ") + name + Text(".f32 {$1}, {$2}, {$4}, {$1};")>(
      Half{sums}, Half{sums + 4}, native::in(left), Pair{right.data()}, Pair{right.data() + 2});
}

}  // namespace treadle::sm80
