// Matrix products: product = activation(alpha * lhs * rhs + beta * product + bias) + residual.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <treadle/activation.hpp>
#include <treadle/device.hpp>
#include <treadle/dtype.hpp>
#include <treadle/error.hpp>
#include <treadle/family.hpp>

namespace treadle {

/// A buffer of numbers given to an operation, which checks their type unless it is an `AnyBuffer`.
struct Operand {
  Operand(AnyBuffer buffer = {}) : buffer(std::move(buffer)) {}
  template <Number T>
  Operand(const Buffer<T>& buffer) : buffer(buffer), type(dtype_of<T>) {}
  AnyBuffer buffer;
  std::optional<DType> type;
};

/// Where a batch of row-major matrices lies in its buffer, in elements.
struct MatrixLayout {
  Size offset = 0;
  /// From one row to the next, as stored: BLAS's leading dimension. By default the length of a row.
  std::optional<Size> stride{};
  /// From one matrix to the next; 0 repeats one input. By default the number of rows times `stride`.
  std::optional<Size> batch_stride{};
};

/// How a GEMM does its arithmetic. Those up to `portable` suit any shape, best first; the rest are for special ones.
enum class GemmMethod : uint8_t {
  wgmma,
  mma_sync,
  cooperative_matrix,
  cooperative_matrix2,
  cpu_tiles,
  portable,
  wgmma_small,
  wgmma_decoding,
  thin,
  cpu_panels
};

/// One way to run a GEMM: a method, and the part of the product that a workgroup takes at a time.
struct GemmVariant {
  GemmMethod method = GemmMethod::portable;
  uint32_t tile_m = 0, tile_n = 0;
  /// Into how many stretches K is cut, whose sums are added in order. Only `wgmma_small` cuts a batch of products.
  uint32_t splits = 1;
  /// Such as "wgmma 128x256", or "wgmma 64x64/4" with splits.
  std::string name() const;
  /// The variant with that name. Throws `ShapeError` if it is not spelled so.
  static GemmVariant named(std::string_view name);
  friend bool operator==(const GemmVariant&, const GemmVariant&) = default;
};

/// `batch` products of an `m` x `k` matrix and a `k` x `n` one.
struct GemmProblem {
  Size m = 0, n = 0, k = 0, batch = 1;
  /// Whether the left operand is stored `k` x `m`, and the right one `n` x `k`.
  bool transpose_lhs = false, transpose_rhs = false;
  MatrixLayout lhs{}, rhs{}, product{};
  /// With a `beta` of zero, what the product held is never read.
  float alpha = 1, beta = 0;
  /// `n` values of the product's type, added to every row.
  std::optional<Operand> bias{};
  Activation activation = Activation::none;
  /// `m` x `n` matrices of the product's type, added last. They may be the product itself.
  std::optional<Operand> residual{};
  MatrixLayout residual_layout{};
  /// Forces one of `variants()`.
  std::optional<GemmVariant> variant{};
};

/// What becomes of a product of tensors: result = activation(alpha * product + beta * bias) + residual.
struct MatmulOptions {
  float alpha = 1, beta = 1;
  /// Of the result's type, and broadcast to its shape. With a `beta` of zero it is never read.
  Tensor bias{};
  Activation activation = Activation::none;
  /// Halves the columns: the activation of the first half is multiplied by the second, as in SwiGLU and GeGLU. A bias
  /// is then one row as wide as both.
  bool gated = false;
  /// Of the result's type, and broadcast to its shape. It may be the output itself.
  Tensor residual{};
  /// The result's type: the operands', or `DType::f32`. By default the output's if there is one, else the operands'.
  std::optional<DType> type{};
  /// Forces one of `variants()`.
  std::optional<GemmVariant> variant{};
};

/// How weights are stored: as floats, or in ggml's blocks of 32 that share an f16 scale, with 8 or 4 bits to each.
enum class WeightFormat : uint8_t { plain, q8_0, q4_0 };

/// A linear layer's weights, as `Gemm::pack` lays them out for one device. Copies share the memory.
class GemmWeights {
 public:
  /// No weights.
  GemmWeights() = default;
  int64_t outputs() const { return outputs_; }
  int64_t inputs() const { return inputs_; }
  WeightFormat format() const { return format_; }
  /// The device memory that they take.
  size_t size_bytes() const { return words_.elements().size_bytes() + scales_.elements().size_bytes(); }

 private:
  friend class Gemm;
  Tensor words_, scales_;
  int64_t outputs_ = 0, inputs_ = 0;
  WeightFormat format_ = WeightFormat::plain;
};

/// What `Gemm` and `FusedGemm` share.
class GemmBase : public Family {
 public:
  /// Every variant that the device can run for the types of `encode`.
  std::vector<GemmVariant> variants() const;
  /// The variant that `encode` takes for `problem`. Throws `Unsupported` if that forces one that the device lacks.
  GemmVariant variant_for(const GemmProblem& problem) const;

 protected:
  /// With no `kernels`, the library's are used.
  GemmBase(Device device, DType input, DType output, std::vector<AnyKernel> kernels, Mode mode);
  /// `set_functor` fills in the parameter whose index it is given.
  GemmVariant record(Commands& commands, const GemmProblem& problem, const Operand& lhs, const Operand& rhs,
                     const Operand& product, const std::function<void(Arguments&, size_t)>& set_functor) const;

 private:
  DType input_, output_;
  std::vector<AnyKernel> kernels_;
};

/// Matrix products of f32, f16 or bf16 operands, summed in f32.
class Gemm : public GemmBase {
 public:
  /// The operations on tensors take their types from those; `encode` takes f32.
  explicit Gemm(const Device& device, Mode mode = Mode::fast) : Gemm(device, DType::f32, {}, mode) {}
  /// Names the types for `encode`. The product has the operands' type, or `DType::f32`; others throw `Unsupported`.
  Gemm(const Device& device, DType operands, std::optional<DType> product = {}, Mode mode = Mode::fast);

  /// NumPy's `matmul`: [..., M, K] by [..., K, N], with the leading axes broadcast, or either of them a vector.
  Tensor matmul(Commands& commands, const MatmulOptions& options, const Tensor& a, const Tensor& b,
                const Tensor& out = {}) const;
  /// A linear layer: `x` [..., K] by the transpose of `weights` [N, K].
  Tensor linear(Commands& commands, const MatmulOptions& options, const Tensor& x, const Tensor& weights,
                const Tensor& out = {}) const;
  /// The same with packed weights. Quantised ones suit an `x` of any float type.
  Tensor linear(Commands& commands, const MatmulOptions& options, const Tensor& x, const GemmWeights& weights,
                const Tensor& out = {}) const;

  /// Copies weights into the layout that this device multiplies fastest. They are floats [N, K], which are quantised
  /// unless `format` is plain, or else what `quantize` gives.
  GemmWeights pack(Commands& commands, const Tensor& weights, WeightFormat format = WeightFormat::plain) const;
  /// Turns floats [..., K] into u8 [..., K / 32 * 34 or 18]: ggml's blocks. K is a multiple of 32.
  Tensor quantize(Commands& commands, WeightFormat format, const Tensor& values, const Tensor& out = {}) const;
  /// Turns such blocks back into floats of `type`.
  Tensor dequantize(Commands& commands, WeightFormat format, DType type, const Tensor& blocks,
                    const Tensor& out = {}) const;

  /// Records the products and returns the variant chosen. Throws `ShapeError`, having recorded nothing, if a type,
  /// shape, stride or offset is wrong or the product overlaps an input.
  GemmVariant encode(Commands& commands, const GemmProblem& problem, const Operand& lhs, const Operand& rhs,
                     const Operand& product) const;
};

/// Matrix products with a functor of the user's in place of the activation: see treadle/gemm/kernel.hpp.
template <class Functor>
class FusedGemm : public GemmBase {
 public:
  /// `kernels` is what `TREADLE_GEMM` made.
  template <class Plan, class In, class Out, size_t Count>
  FusedGemm(const Device& device,
            const std::array<
                Kernel<Plan, Span<const In>, Span<const In>, Span<Out>, Span<const Out>, Span<const Out>, Functor>,
                Count>& kernels,
            Mode mode = Mode::fast)
      : GemmBase(device, dtype_of<In>, dtype_of<Out>, {kernels.begin(), kernels.end()}, mode) {}

  /// As `Gemm::encode`, with `problem.activation` left at none.
  GemmVariant encode(Commands& commands, const GemmProblem& problem, const Operand& lhs, const Operand& rhs,
                     const Operand& product, const Functor& functor = {}) const {
    if (problem.activation != Activation::none)
      throw ShapeError("gemm", "activation", "cannot be combined with a functor, which takes its place");
    return record(commands, problem, lhs, rhs, product,
                  [&](Arguments& arguments, size_t index) { arguments.set(index, functor); });
  }
};

}  // namespace treadle
