#include "ops/gemm/repack.hpp"

#include "gemm_repack.treadle.hpp"

namespace treadle::gemm {
namespace {

void repack(Commands& commands, AnyBuffer& buffer, Layout& layout, uint32_t batch, uint64_t most) {
  if ((layout.alignment == 16 && layout.rows * layout.stride <= most) || buffer.empty()) return;
  const uint32_t stride = padded_stride(layout.columns);
  const uint64_t each = uint64_t{layout.rows} * stride, count = layout.batch_stride == 0 ? 1 : batch;
  const Buffer<uint16_t> copy = commands.scratch<uint16_t>(each * count);
  commands.launch(kernels::treadle_gemm_repack, {each / 8, count}, buffer.as<uint16_t>(), layout, copy, stride / 8);
  buffer = copy;
  layout.stride = stride;
  layout.batch_stride = count == 1 ? 0 : each;
  layout.alignment = 16;
  layout.skew = 0;
}

}  // namespace

// Long rows start on a cache line of 128 bytes, so that a kernel's slice of one lies in a single line.
uint64_t padded_stride(uint64_t length) {
  const uint64_t unit = length > 256 ? 64 : 8;
  return parts(length, unit) * unit;
}

void align_along_k(const ops::Call& call, DType type, uint32_t batch, AnyBuffer& buffer, Layout& layout) {
  if ((layout.k_major && layout.alignment == 16) || buffer.empty()) return;
  const uint32_t count = layout.batch_stride == 0 ? 1 : batch;
  Tensor from(buffer, type, {count, layout.rows, layout.columns}, {layout.batch_stride, layout.stride, 1});
  if (!layout.k_major) from = from.transposed();
  const uint64_t stride = padded_stride(from.extent(2));
  const Tensor copy = call.scratch(type, {count, from.extent(1), stride});
  call.copy(from, copy.slice(2, 0, from.extent(2)));
  layout = {
      .rows = static_cast<uint32_t>(from.extent(1)), .columns = static_cast<uint32_t>(from.extent(2)), .k_major = 1};
  buffer = place("operand", copy.elements(), type, {.stride = stride}, count, layout);
}

void repack(Commands& commands, Job& job, uint64_t most) {
  for (const Layout& layout : {job.plan.lhs, job.plan.rhs})
    if (const uint64_t elements = uint64_t{layout.rows} * padded_stride(layout.columns); elements > most)
      throw Unsupported("gemm", "smaller operands for this variant", "at most " + std::to_string(most) + " elements",
                        std::to_string(elements));
  repack(commands, job.lhs, job.plan.lhs, job.plan.batch, most);
  repack(commands, job.rhs, job.plan.rhs, job.plan.batch, most);
}

}  // namespace treadle::gemm
