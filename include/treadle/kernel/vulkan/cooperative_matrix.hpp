// The matrices of GL_KHR_cooperative_matrix and GL_NV_cooperative_matrix2, which a subgroup or a workgroup holds
// between its threads in a layout that only the driver knows.
#pragma once

#include <bit>
#include <concepts>

#include <treadle/kernel/native.hpp>
#include <treadle/kernel/target.hpp>
#include <treadle/kernel/tile/storage.hpp>
#include <treadle/vec.hpp>

namespace treadle::vulkan {

/// Sixteen bytes: the unit in which matrices are addressed in workgroup memory.
using Piece = vec<uint32_t, 4>;

/// Who holds a matrix. All of those threads must make each call on it together.
enum class Scope : uint8_t { subgroup, workgroup };

/// The width of the subgroups of a device whose matrices are `Side` x `Side`.
template <uint32_t Side>
inline constexpr uint32_t matrix_lanes = Side * Side / 8;

/// Calls `visit` with the side of the subgroup matrices of `T` that the target has, as a `std::integral_constant`.
/// Returns false if there are none.
template <class T>
bool with_matrix_side(auto visit) {
  if constexpr (std::same_as<T, f16>)
    if (target::has(Feature::cooperative_matrix8)) return visit(std::integral_constant<uint32_t, 8>{}), true;
  if (!target::has(std::same_as<T, f16> ? Feature::cooperative_matrix : Feature::cooperative_bf16)) return false;
  return visit(std::integral_constant<uint32_t, 16>{}), true;
}

namespace detail {

template <size_t Index, native::Text First, native::Text... Rest>
constexpr auto choose() {
  if constexpr (Index == 0)
    return First;
  else
    return choose<Index - 1, Rest...>();
}

template <Scope Among>
inline constexpr auto scope = choose<size_t(Among), "gl_ScopeSubgroup", "gl_ScopeWorkgroup">();

}  // namespace detail

/// A barrier that orders accesses to workgroup memory alone, so that reads of buffers stay in flight across it. No
/// thread may have returned.
template <Scope Among>
void shared_barrier() {
  using native::Text;
  native::emit<Text("controlBarrier(") + detail::scope<Among> + Text(", ") + detail::scope<Among> +
               Text(", gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);")>();
}

/// A matrix in memory, for `Feature::cooperative_matrix2`. Its rows start at multiples of 16 bytes.
template <class T>
struct Tensor {
  T* data;
  uint32_t rows, columns, stride;
};

/// A variable of the shader. Which one an expression names must be known at compile time.
template <class T, TileRole Role, uint32_t Rows, uint32_t Columns = Rows, Scope Holder = Scope::subgroup>
class CooperativeMatrix {
  using Bits = std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>;

 public:
  /// Its elements start with no set value.
  CooperativeMatrix() {
    native::emit<native::Text("#variable ") + type>(native::out(handle_));
    native::emit<extensions>();
  }
  CooperativeMatrix(const CooperativeMatrix&) = delete;

  /// Sets every element to zero.
  void clear() {
    native::emit<native::Text("$&0 = ") + type + native::Text("(") + element + native::Text("(0.0));")>(operand());
  }

  /// Adds `left` times `right`.
  void accumulate(const auto& left, const auto& right) {
    native::emit<"$&0 = coopMatMulAdd($&1, $&2, $&0);">(operand(), left.operand(), right.operand());
  }

  /// Reads rows, or columns if `transposed`, that lie `stride` pieces apart in workgroup memory.
  void load(const Piece* first, uint32_t stride, bool transposed = false) {
    if (transposed)
      native::emit<"coopMatLoad($&0, $1, $2, gl_CooperativeMatrixLayoutColumnMajor);">(operand(), native::in(first),
                                                                                       native::in(stride));
    else
      native::emit<"coopMatLoad($&0, $1, $2, gl_CooperativeMatrixLayoutRowMajor);">(operand(), native::in(first),
                                                                                    native::in(stride));
  }

  /// Writes rows likewise.
  void store(Piece* first, uint32_t stride) const {
    native::emit<"coopMatStore($&0, $1, $2, gl_CooperativeMatrixLayoutRowMajor);">(operand(), native::in(first),
                                                                                   native::in(stride));
  }

  /// How many elements this thread holds. Only the driver knows, but to it the number is a constant.
  uint32_t held() const {
    uint32_t count = 0;
    native::emit<"$1 = uint($&0.length());">(operand(), native::out(count));
    return count;
  }

  /// One of those.
  T get(uint32_t slot) const { return std::bit_cast<T>(get_bits(slot)); }
  Bits get_bits(uint32_t slot) const {
    Bits bits = 0;
    native::emit<native::Text("$1 = ") + to_bits + native::Text("($&0[$2]);")>(operand(), native::out(bits),
                                                                               native::in(slot));
    return bits;
  }
  void set(uint32_t slot, T value) {
    native::emit<native::Text("$&0[$2] = ") + from_bits + native::Text("($1);")>(
        operand(), native::in(std::bit_cast<Bits>(value)), native::in(slot));
  }

  /// Reads the part of a tensor in a buffer that starts at `row` and `column`. If `Clamped` it may reach past the
  /// edges, where there are zeros.
  template <bool Transposed, bool Clamped>
  void load(Tensor<const T> from, uint32_t row, uint32_t column) {
    move<buffer_type + native::Text("coopMatLoadTensorNV($&0, tensor_") + element + native::Text("($1).values, 0, "),
         Transposed, Clamped>(from, row, column);
  }

  /// Writes the elements from `row` and `column` on to a tensor in workgroup memory, as far as they fit.
  void store(Tensor<T> to, uint32_t row, uint32_t column) const {
    move<"coopMatStoreTensorNV($&0, $1, ", false, true>(to, -row, -column);
  }

 private:
  template <class, TileRole, uint32_t, uint32_t, Scope>
  friend class CooperativeMatrix;

  template <native::Text... Options>
  static constexpr auto by_type = detail::choose<std::same_as<T, f16>    ? 0
                                                 : std::same_as<T, bf16> ? 1
                                                                         : 2,
                                                 Options...>();
  static constexpr auto element = by_type<"float16_t", "bfloat16_t", "float">;
  static constexpr auto to_bits = by_type<"float16BitsToUint16", "bfloat16BitsToUintEXT", "floatBitsToUint">;
  static constexpr auto from_bits = by_type<"uint16BitsToFloat16", "uintBitsToBFloat16EXT", "uintBitsToFloat">;
  static constexpr auto type =
      native::Text("coopmat<") + element + native::Text(", ") + detail::scope<Holder> + native::Text(", ") +
      native::number<Rows>() + native::Text(", ") + native::number<Columns>() +
      detail::choose<size_t(Role), ", gl_MatrixUseA>", ", gl_MatrixUseB>", ", gl_MatrixUseAccumulator>">();
  static constexpr auto extensions = native::Text("#extension GL_KHR_cooperative_matrix\n") +
                                     detail::choose<size_t(Holder), "", "#extension GL_NV_cooperative_matrix2\n">() +
                                     by_type<"", "#extension GL_EXT_bfloat16", "">;
  static constexpr auto buffer_type =
      native::Text("#global layout(buffer_reference, buffer_reference_align = 16) buffer tensor_") + element +
      native::Text(" { ") + element + native::Text(" values[]; };\n");

  auto operand() const { return native::in(handle_); }

  // Masking the stride shows the driver that rows are aligned, without which it moves an element at a time.
  template <native::Text Call, bool Transposed, bool Clamped>
  void move(auto tensor, uint32_t row, uint32_t column) const {
    using native::Text;
    constexpr auto layout = detail::choose<Clamped, "createTensorLayoutNV(2)",
                                           "createTensorLayoutNV(2, gl_CooperativeMatrixClampModeConstantNV)">();
    native::emit<Call + Text("sliceTensorLayoutNV(setTensorLayoutStrideNV(setTensorLayoutDimensionNV(") + layout +
                 Text(", $2, $3), $4 & ~") + native::number<sizeof(Piece) / sizeof(T) - 1>() + Text("u, 1), $5, ") +
                 native::number<Transposed ? Columns : Rows>() + Text(", $6, ") +
                 native::number<Transposed ? Rows : Columns>() +
                 detail::choose<Transposed, "));", "), createTensorViewNV(2, false, 1, 0));">()>(
        operand(), native::in(tensor.data), native::in(tensor.rows), native::in(tensor.columns),
        native::in(tensor.stride), native::in(row), native::in(column));
  }

  uint32_t handle_ = 0;
};

}  // namespace treadle::vulkan
