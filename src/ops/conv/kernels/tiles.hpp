// Convolution as a product of windows and weights, on GEMM's schedules.
#pragma once

#include "loaders.hpp"
#include "plan.hpp"

namespace treadle::conv {

/// Has the parameters of `gemm::multiply`. The rows of the weights run along K, and are aligned to 16 bytes.
template <class Schedule, class In, class Out>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(Schedule::threads)
    TREADLE_RESIDENT(Schedule::resident) void convolve(const gemm::Plan& plan, std::span<const In> image,
                                                       std::span<const In> weights, std::span<Out> product,
                                                       std::span<const Out> bias, std::span<const Out> residual,
                                                       Activation activation) {
  if (target::has(Feature::cpu)) target::require(Feature::cuda);
  Schedule::run(plan, Image<In>{image.data(), along_k(plan.lhs), plan},
                gemm::Matrix<const In>{weights.data(), along_k(plan.rhs)},
                gemm::epilogue_of(plan, product, bias, residual, activation));
}

/// The kernel of each `Slot`, or null. Only small tiles are split along K, so only they give f32 for 16-bit operands.
template <class In, class Out = In>
constexpr auto tile_kernels() {
  using Small = gemm::Portable<64, 64, SliceGatherer>;
  std::array<decltype(&convolve<Small, In, Out>), static_cast<size_t>(Slot::count)> kernels{};
  const auto add = [&]<class Schedule>(Slot slot, Schedule) {
    kernels[static_cast<size_t>(slot)] = &convolve<Schedule, In, Out>;
  };
  add(Slot::portable_small, Small{});
  if constexpr (sizeof(In) == 4) {
    add(Slot::portable_large, gemm::Portable<128, 128, SliceGatherer>{});
  } else {
    add(Slot::mma_sync_small, gemm::MmaSync<64, 64, 1, PanelGatherer>{});
    add(Slot::cooperative_small, gemm::CooperativeSubgroups<64, 64, 2, 2, PieceGatherer>{});
    if constexpr (std::same_as<In, Out>) {
      add(Slot::mma_sync_narrow, gemm::MmaSync<128, 64, 2, PanelGatherer>{});
      add(Slot::mma_sync_large, gemm::MmaSync<128, 128, 4, PanelGatherer>{});
      add(Slot::cooperative_narrow, gemm::CooperativeSubgroups<128, 64, 2, 4, PieceGatherer>{});
      add(Slot::cooperative_large, gemm::CooperativeSubgroups<128, 128, 4, 4, PieceGatherer>{});
    }
  }
  return kernels;
}

}  // namespace treadle::conv
