#include "ops/gemm/vulkan.hpp"

#include "ops/gemm/repack.hpp"
#include "ops/gemm/variants.hpp"

namespace treadle::gemm {

Grid prepare_cooperative(Commands& commands, Job& job) {
  // The kernel counts pieces of eight elements in 32 bits.
  repack(commands, job, uint64_t{8} << 32);
  return group_per_tile(commands, job);
}

Grid prepare_cooperative2(Commands& commands, Job& job) {
  // The driver counts a tensor's bytes in 32 bits.
  repack(commands, job, uint64_t{1} << 31);
  return group_per_tile(commands, job);
}

}  // namespace treadle::gemm
