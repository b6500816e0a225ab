// What a kernel file includes to give `treadle::FusedGemm` a functor of its own:
//
//   struct Clamp {
//     float limit;
//     float operator()(float value) const { return std::min(value, limit); }
//   };
//   TREADLE_GEMM(clamped_gemm, Clamp, treadle::f16);
#pragma once

#include <treadle/gemm/cooperative_matrix.hpp>
#include <treadle/gemm/cooperative_matrix2.hpp>
#include <treadle/gemm/cpu_tiles.hpp>
#include <treadle/gemm/mma_sync.hpp>
#include <treadle/gemm/portable.hpp>
#include <treadle/gemm/wgmma.hpp>

namespace treadle::gemm {

/// Every GEMM kernel: a `Schedule` walks the operands and multiplies them, and hands its sums to the epilogue.
template <class Schedule, class In, class Out, class Functor>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(Schedule::threads)
    TREADLE_RESIDENT(Schedule::resident) void multiply(const Plan& plan, std::span<const In> lhs,
                                                       std::span<const In> rhs, std::span<Out> product,
                                                       std::span<const Out> bias, std::span<const Out> residual,
                                                       Functor functor) {
  Schedule::run(plan, Matrix<const In>{lhs.data(), plan.lhs}, Matrix<const In>{rhs.data(), plan.rhs},
                epilogue_of(plan, product, bias, residual, functor));
}

/// The kernel of each `Slot` for these types, or null where the slot does not serve them.
template <class Functor, class In, class Out = In>
constexpr auto kernels_for() {
  constexpr bool wide = std::same_as<In, float>;
  static_assert(wide || std::same_as<In, f16> || std::same_as<In, bf16>, "a GEMM's operands are float, f16 or bf16");
  static_assert(std::same_as<Out, In> || std::same_as<Out, float>,
                "a GEMM's product is float or of its operands' type");
  std::array<decltype(&multiply<Portable<64, 64>, In, Out, Functor>), slot_count> kernels{};
  const auto add = [&]<class Schedule>(Slot slot, Schedule) {
    kernels[static_cast<size_t>(slot)] = &multiply<Schedule, In, Out, Functor>;
  };
  add(Slot::cpu_tiles, CpuTiles{});
  add(Slot::portable_small, Portable<64, 64>{});
  add(Slot::portable_medium, Portable<128, 128>{});
  if constexpr (wide) {
    add(Slot::portable_large, Portable<128, 256>{});
    add(Slot::portable_tiny, Portable<32, 32>{});
  } else {
    add(Slot::wgmma, Wgmma{});
    add(Slot::mma_sync_large, MmaSync<128, 256, 4>{});
    add(Slot::mma_sync_medium, MmaSync<128, 128, 4>{});
    add(Slot::mma_sync_small, MmaSync<64, 64, 1>{});
    add(Slot::cooperative_large, CooperativeSubgroups<128, 128, 4, 4>{});
    add(Slot::cooperative_small, CooperativeSubgroups<64, 64, 2, 2>{});
    add(Slot::cooperative_workgroup, CooperativeWorkgroup{});
  }
  return kernels;
}

}  // namespace treadle::gemm

/// Makes `kernels::name` for `treadle::FusedGemm` from a functor, the operands' type and, if it differs, the product's.
#define TREADLE_GEMM(name, ...) TREADLE_INSTANTIATE(name, treadle::gemm::kernels_for<__VA_ARGS__>())
