// Quantising and packing weights.
#include "gemm_weights.treadle.hpp"
#include "ops/common/enums.hpp"
#include "ops/gemm/launch.hpp"
#include "ops/gemm/repack.hpp"

namespace treadle {
namespace {

using gemm::block_weights;

/// The bits of a code. Throws unless the format has codes.
uint32_t code_bits(const ops::Call& call, WeightFormat format) {
  ops::check_enum(call, "format", format);
  call.require(format == WeightFormat::q8_0 || format == WeightFormat::q4_0, "format", "must be q8_0 or q4_0");
  return gemm::weight_bits(format, DType::u8);
}

int64_t block_bytes(uint32_t bits) { return 2 + block_weights * bits / 8; }

/// The shape of `tensor` with each `from` elements of its last axis turned into `to`.
Dims rescaled(const ops::Call& call, const char* argument, const Tensor& tensor, int64_t from, int64_t to) {
  call.require(tensor.rank() > 0 && tensor.extent(-1) % from == 0, argument,
               "has shape {}, but its rows must be whole blocks of {}", tensor.shape().text(), from);
  Dims shape = tensor.shape();
  shape[shape.size() - 1] = shape.back() / from * to;
  return shape;
}

Tensor quantized(const ops::Call& call, const char* argument, uint32_t bits, const Tensor& values, const Tensor& out) {
  call.input(argument, values, ops::float_types);
  const Tensor result =
      call.output("out", out, DType::u8, rescaled(call, argument, values, block_weights, block_bytes(bits)));
  call.limit("blocks", values.size() / block_weights, UINT32_MAX);
  const auto record = [&](const Tensor& target) {
    call.commands().launch(kernels::treadle_gemm_quantize, values.size() / block_weights,
                           call.dense(values).elements().as<std::byte>(), values.type(), bits,
                           target.elements().as<uint16_t>());
  };
  return call.write_dense(result, {values}, record, ops::Call::InPlace::never, 2);
}

}  // namespace

Tensor gemm::in_cpu_panels(const ops::Call& call, const Tensor& weights) {
  const int64_t n = weights.extent(1), k = weights.shape().part(2).product(), width = cpu_panel;
  Tensor panels = call.fresh(weights.type(), {weights.extent(0), parts(n, width), k, width});
  if (panels.size() == 0) return panels;
  const auto copy = [&](int64_t first, int64_t count, int64_t rows) {
    Dims shape = weights.shape();
    shape[1] = rows;
    shape.insert(1, count);
    call.copy(weights.slice(1, first * width, count * rows).reshaped(shape),
              panels.slice(1, first, count).slice(3, 0, rows).transposed().reshaped(shape));
  };
  if (n % width != 0) {
    call.commands().fill(panels.elements().as<uint8_t>(), 0);
    copy(n / width, 1, n % width);
  }
  copy(0, n / width, width);
  return panels;
}

Tensor Gemm::quantize(Commands& commands, WeightFormat format, const Tensor& values, const Tensor& out) const {
  const ops::Call call("quantize", *this, commands);
  return quantized(call, "values", code_bits(call, format), values, out);
}

Tensor Gemm::dequantize(Commands& commands, WeightFormat format, DType type, const Tensor& blocks,
                        const Tensor& out) const {
  const ops::Call call("dequantize", *this, commands);
  const uint32_t bits = code_bits(call, format);
  call.input("blocks", blocks, std::array{DType::u8});
  ops::check_enum(call, "type", type);
  call.require(std::ranges::count(ops::float_types, type) != 0, "type", "is {}, but must be f32, f16 or bf16",
               name_of(type));
  const Tensor result =
      call.output("out", out, type, rescaled(call, "blocks", blocks, block_bytes(bits), block_weights));
  call.limit("elements", result.size(), UINT32_MAX);
  return call.write_dense(result, {blocks}, [&](const Tensor& target) {
    commands.launch(kernels::treadle_gemm_dequantize, target.size(), call.dense(blocks, 2).elements().as<uint16_t>(),
                    bits, type, target.elements().as<std::byte>());
  });
}

GemmWeights Gemm::pack(Commands& commands, const Tensor& weights, WeightFormat format) const {
  const ops::Call call("pack", *this, commands);
  const bool plain = format == WeightFormat::plain, on_cpu = call.device().features.has(Feature::cpu);
  const bool in_blocks = !plain && weights.type() == DType::u8;
  call.input("weights", weights, in_blocks ? std::span<const DType>() : ops::float_types);
  call.require(weights.rank() == 2, "weights", "has shape {}, but must be [outputs, inputs]", weights.shape().text());
  GemmWeights packed;
  packed.format_ = format;
  const int64_t n = packed.outputs_ = weights.extent(0);
  if (plain) {
    const int64_t k = packed.inputs_ = weights.extent(1);
    const bool for_amx = weights.type() == DType::bf16 && call.device().features.has(Feature::amx);
    if (on_cpu && !for_amx)
      return packed.words_ = gemm::in_cpu_panels(call, weights.broadcast_to({1, n, k})).select(0, 0), packed;
    packed.words_ = call.fresh(weights.type(), {n, gemm::padded_stride(k)}).slice(1, 0, k);
    call.copy(weights, packed.words_);
    return packed;
  }
  const uint32_t bits = code_bits(call, format), width = on_cpu ? gemm::cpu_panel : gemm::gpu_panel;
  const Tensor blocks = in_blocks ? weights : quantized(call, "weights", bits, weights, {});
  const int64_t k = packed.inputs_ = rescaled(call, "weights", blocks, block_bytes(bits), block_weights)[1];
  call.limit("rows or columns", std::max(n, k), INT32_MAX);
  packed.words_ = Tensor(device(), DType::u32, {ops::parts(n, width), k * bits / 32, width});
  packed.scales_ = Tensor(device(), DType::f16, {ops::parts(n, width), k / block_weights, width});
  if (blocks.size() != 0)
    commands.launch(kernels::treadle_gemm_pack, {k * bits / 32, n}, call.dense(blocks, 2).elements().as<uint16_t>(),
                    bits, static_cast<uint32_t>(k), width, packed.words_.as<uint32_t>(),
                    packed.scales_.elements().as<uint16_t>());
  return packed;
}

void gemm::unpack(const ops::Call& call, Job& job) {
  Plan& plan = job.plan;
  const uint64_t panels = parts(plan.n, gpu_panel);
  const AnyBuffer values = call.scratch(job.input, {panels * gpu_panel, plan.k}).elements();
  if (!values.empty())
    call.commands().launch(kernels::treadle_gemm_unpack[job.format == WeightFormat::q4_0],
                           {plan.k / thin_piece, panels}, job.rhs.as<std::byte>(), job.scales.as<f16>(), plan.k,
                           job.input, values.as<std::byte>());
  job.rhs = place("weights", values, job.input, {}, 1, plan.rhs);
  job.in_panels = false, job.format = WeightFormat::plain, job.scales = {};
}

Tensor gemm::widened(const ops::Call& call, const Job& job) {
  const Plan& plan = job.plan;
  const uint32_t columns = plan.lhs.columns + (plan.batch - 1) * plan.lhs.batch_stride;
  Tensor wide = call.scratch(DType::f32, {plan.lhs.rows, columns});
  if (wide.size() != 0)
    call.commands().launch(kernels::treadle_gemm_widen, {columns, plan.lhs.rows}, job.lhs.as<std::byte>(), job.input,
                           plan.lhs.stride, columns, wide.as<float>());
  return wide;
}

}  // namespace treadle
