// The product of signed bytes on KHR_cooperative_matrix.
#pragma once

#include <treadle/gemm/bytes.hpp>
#include <treadle/gemm/cooperative_matrix.hpp>

namespace treadle::vulkan {

/// A factor of 16 lines of 32 bytes, or 16 x 16 sums. It offers what `gemm::CooperativeSubgroups` needs.
template <class T, TileRole Role>
  requires std::same_as<T, int32_t> || std::same_as<T, gemm::BytePair<true>>
class CooperativeMatrix<T, Role, 16, 16, Scope::subgroup> {
 public:
  CooperativeMatrix() {
    native::emit<native::Text("#variable ") + type>(native::out(handle_));
    native::emit<"#extension GL_KHR_cooperative_matrix\n#extension GL_EXT_shader_explicit_arithmetic_types_int8\n">();
  }
  CooperativeMatrix(const CooperativeMatrix&) = delete;

  void clear() { native::emit<native::Text("$&0 = ") + type + native::Text("(0);")>(operand()); }
  void accumulate(const auto& left, const auto& right) {
    native::emit<"$&0 = coopMatMulAdd($&1, $&2, $&0);">(operand(), left.operand(), right.operand());
  }
  void load(const Piece* first, uint32_t stride, bool /*transposed*/) { move<"coopMatLoad">(first, stride); }
  void store(Piece* first, uint32_t stride) const { move<"coopMatStore">(first, stride); }
  auto operand() const { return native::in(handle_); }

 private:
  static constexpr auto type =
      detail::choose<static_cast<size_t>(Role), "coopmat<int8_t, gl_ScopeSubgroup, 16, 32, gl_MatrixUseA>",
                     "coopmat<int8_t, gl_ScopeSubgroup, 32, 16, gl_MatrixUseB>",
                     "coopmat<int, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>">();

  template <native::Text Call>
  void move(const Piece* first, uint32_t stride) const {
    native::emit<Call + native::Text("($&0, $1, $2, gl_CooperativeMatrixLayout") +
                 detail::choose<Role == TileRole::right, "RowMajor);", "ColumnMajor);">()>(operand(), native::in(first),
                                                                                           native::in(stride));
  }

  uint32_t handle_ = 0;
};

}  // namespace treadle::vulkan

namespace treadle::int8 {

/// A tile of `Side` x `Side`, in parts of `Matrices` x `Matrices`.
template <uint32_t Side, uint32_t Matrices>
struct CooperativeBytes : gemm::CooperativeSubgroups<Side, Side, Matrices, Matrices, gemm::PieceLoader, int32_t> {
  template <class In>
  static void run(const gemm::Plan& plan, auto lhs, gemm::Matrix<const In> rhs, const auto& epilogue) {
    target::require(Feature::cooperative_int8);
    CooperativeBytes::template run_with<16, In>(plan, lhs, rhs, epilogue);
  }
};

}  // namespace treadle::int8
