#include "ops/gemm/repack.hpp"

#include "gemm_repack.treadle.hpp"

namespace treadle::gemm {
namespace {

void repack(Commands& commands, AnyBuffer& buffer, Layout& layout, uint32_t batch) {
  if (layout.alignment == 16 || buffer.empty()) return;
  // Long rows start on a cache line of 128 bytes, so that a kernel's slice of one lies in a single line.
  const uint32_t unit = layout.columns > 256 ? 64 : 8, stride = parts(layout.columns, unit) * unit;
  const uint64_t each = uint64_t{layout.rows} * stride, count = layout.batch_stride == 0 ? 1 : batch;
  const Buffer<uint16_t> copy = commands.scratch<uint16_t>(each * count);
  commands.launch(kernels::treadle_gemm_repack, {each / 8, count}, buffer.as<uint16_t>(), layout, copy, stride / 8);
  buffer = copy;
  layout.stride = stride;
  layout.batch_stride = count == 1 ? 0 : each;
  layout.alignment = 16;
}

}  // namespace

void repack(Commands& commands, Job& job) {
  repack(commands, job.lhs, job.plan.lhs, job.plan.batch);
  repack(commands, job.rhs, job.plan.rhs, job.plan.batch);
}

}  // namespace treadle::gemm
