#include "ops/gemm/repack.hpp"

#include "gemm_repack.treadle.hpp"

namespace treadle::gemm {
namespace {

/// Long rows start on a cache line of 128 bytes, so that a kernel's slice of one lies in a single line.
uint32_t packed_stride(const Layout& layout) {
  const uint32_t unit = layout.columns > 256 ? 64 : 8;
  return parts(layout.columns, unit) * unit;
}

void repack(Commands& commands, AnyBuffer& buffer, Layout& layout, uint32_t batch, uint64_t most) {
  if ((layout.alignment == 16 && layout.rows * layout.stride <= most) || buffer.empty()) return;
  const uint32_t stride = packed_stride(layout);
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

void repack(Commands& commands, Job& job, uint64_t most) {
  for (const Layout& layout : {job.plan.lhs, job.plan.rhs})
    if (const uint64_t elements = uint64_t{layout.rows} * packed_stride(layout); elements > most)
      throw Unsupported("gemm", "smaller operands for this variant", "at most " + std::to_string(most) + " elements",
                        std::to_string(elements));
  repack(commands, job.lhs, job.plan.lhs, job.plan.batch, most);
  repack(commands, job.rhs, job.plan.rhs, job.plan.batch, most);
}

}  // namespace treadle::gemm
