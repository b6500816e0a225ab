// The processors that the CPU target generates code for.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include <treadle/feature.hpp>

namespace treadle::compiler {
struct Unit;
}

namespace treadle::compiler::cpu {

/// One level of one instruction set.
struct Machine {
  /// The profile's name.
  std::string_view name;
  Features features;
  /// What LLVM calls it.
  std::string_view triple, processor, extensions;
  /// The 32-bit lanes of a vector register, and how many such registers there are.
  unsigned lanes, registers;
  /// The size of the narrowest element that can be loaded, stored or gathered under a mask; 0 if none can.
  unsigned masked_bytes = 0;
  /// Whether masks have registers of their own. Scatters come with those.
  bool mask_registers = false;
  /// Whether there are instructions for fused multiply-add and for converting f16.
  bool fma_and_f16 = true;

  /// Whether elements of `bytes` bytes can be loaded and stored under a mask.
  constexpr bool masks(uint64_t bytes) const { return masked_bytes != 0 && bytes >= masked_bytes; }
  /// Whether one instruction takes dot products of bytes. Only kernels that have a use for it get code of their own.
  constexpr bool dots_bytes() const { return features.has(Feature::avx512_vnni) || features.has(Feature::avx_vnni); }
  /// This machine under another name, with one more feature.
  constexpr Machine with(Feature feature, std::string_view all_extensions) const {
    Machine machine = *this;
    machine.name = name_of(feature);
    machine.features.add(feature);
    machine.extensions = all_extensions;
    return machine;
  }
};

/// x86-64-v4.
inline constexpr Machine avx512{.name = "avx512",
                                .features = {Feature::x86_64, Feature::avx2, Feature::avx512},
                                .triple = "x86_64-unknown-linux-gnu",
                                .processor = "x86-64-v4",
                                .extensions = "-prefer-256-bit",
                                .lanes = 16,
                                .registers = 32,
                                .masked_bytes = 1,
                                .mask_registers = true};

/// x86-64-v3.
inline constexpr Machine avx2{.name = "avx2",
                              .features = {Feature::x86_64, Feature::avx2},
                              .triple = avx512.triple,
                              .processor = "x86-64-v3",
                              .extensions = "+fast-gather",
                              .lanes = 8,
                              .registers = 16,
                              .masked_bytes = 4};

/// Those two with VNNI.
inline constexpr Machine avx512_vnni = avx512.with(Feature::avx512_vnni, "-prefer-256-bit,+avx512vnni");
inline constexpr Machine avx_vnni = avx2.with(Feature::avx_vnni, "+fast-gather,+avxvnni");

/// x86-64-v2, the baseline.
inline constexpr Machine x86_64{.name = "x86_64",
                                .features = {Feature::x86_64},
                                .triple = avx512.triple,
                                .processor = "x86-64-v2",
                                .lanes = 4,
                                .registers = 16,
                                .fma_and_f16 = false};

/// Armv8.0 with NEON.
inline constexpr Machine aarch64{.name = "aarch64",
                                 .features = {Feature::aarch64},
                                 .triple = "aarch64-unknown-linux-gnu",
                                 .processor = "generic",
                                 .extensions = "+neon,-outline-atomics",
                                 .lanes = 4,
                                 .registers = 32};

/// Every machine, the best of each family first.
inline constexpr std::array machines{avx512_vnni, avx512, avx_vnni, avx2, x86_64, aarch64};

/// `Target::emit` for any machine, whichever the compiler runs on.
std::string emit_for(const Unit& unit, const Machine& machine);

}  // namespace treadle::compiler::cpu
