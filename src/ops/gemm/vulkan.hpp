// The host's part of the variants for cooperative matrices.
#pragma once

#include "ops/gemm/job.hpp"
#include "ops/gemm/kernels/plans.hpp"

namespace treadle::gemm {

/// The `Variant::prepare` of the kernels on a subgroup's matrices.
Grid prepare_cooperative(Commands& commands, Job& job);

/// The `Variant::prepare` of the kernel on a workgroup's matrices.
Grid prepare_cooperative2(Commands& commands, Job& job);

/// Whether a device has the tiles that only the library does, for operands of a type.
bool has_oblong_tiles(const DeviceInfo& device, DType input);

/// Those tiles.
inline constexpr GemmVariant flat_tile{GemmMethod::cooperative_matrix, flat_tile_m, flat_tile_n},
    tall_tile{GemmMethod::cooperative_matrix, 128, 64};

/// The variant for a job in `Mode::fast`, if the device has those tiles and one on cooperative matrices pays.
std::optional<GemmVariant> choose_cooperative(const DeviceInfo& device, const Job& job);

/// Whether a variant's kernel is one of those of `launch_cooperative`.
bool is_library_tile(const Job& job, const GemmVariant& variant);

/// Records a job with an oblong tile, or with one that decodes weights.
void launch_cooperative(const ops::Call& call, Job job, GemmVariant variant);

}  // namespace treadle::gemm
