// What a device can do: the vocabulary that kernels, compiled code and devices share.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

// Bundles store these by name, so a name never changes once released.
#define TREADLE_FEATURES(X)                                                                      \
  X(cpu)                 /* the CPU back end */                                                  \
  X(cuda)                /* the CUDA back end */                                                 \
  X(vulkan)              /* the Vulkan back end */                                               \
  X(webgpu)              /* the WebGPU back end */                                               \
  X(opencl)              /* the OpenCL back end */                                               \
  X(metal)               /* Metal source, which is emitted and never run */                      \
  X(f64)                 /* double-precision arithmetic */                                       \
  X(atomic64)            /* atomics on 64-bit values */                                          \
  X(x86_64)              /* x86-64 with SSE4.2 */                                                \
  X(avx2)                /* x86-64-v3: AVX2, FMA and F16C */                                     \
  X(avx512)              /* x86-64-v4: AVX-512 F, BW, DQ and VL */                               \
  X(aarch64)             /* 64-bit Arm with NEON */                                              \
  X(sm_80)               /* compute capability 8.0 or later: mma.sync, cp.async */               \
  X(sm_90a)              /* compute capability 9.0 exactly: wgmma, TMA */                        \
  X(cooperative_matrix)  /* KHR_cooperative_matrix: 16x16x16, f16 into f32, per subgroup */      \
  X(cooperative_matrix2) /* NV_cooperative_matrix2 with workgroup scope and tensor addressing */ \
  X(cooperative_matrix8) /* KHR_cooperative_matrix: 8x8x8, f16 into f32, per subgroup */         \
  X(cooperative_bf16)    /* the device's cooperative matrices also take bf16 */                  \
  X(float_atomics)       /* Vulkan: atomic addition of floats in buffers */                      \
  X(subgroups)           /* WebGPU and OpenCL: subgroups of more than one lane */                \
  X(inline_ptx)          /* PTX statements in the source, which only CUDA runs */                \
  X(packed_dot)          /* Vulkan: dot products of packed bytes */                              \
  X(avx512_vnni)         /* AVX-512 with dot products of packed bytes */                         \
  X(avx_vnni)            /* AVX2 with dot products of packed bytes */                            \
  X(cooperative_int8)    /* KHR_cooperative_matrix: 16x16x32, i8 into i32, per subgroup */       \
  X(amx)                 /* AVX-512 with a matrix unit for bf16 and bytes */

namespace treadle {

/// One capability of a device.
enum class Feature : uint32_t {
#define TREADLE_ENUMERATOR(name) name,
  TREADLE_FEATURES(TREADLE_ENUMERATOR)
#undef TREADLE_ENUMERATOR
};

/// Each feature's name, indexed by its value.
inline constexpr std::string_view feature_names[] = {
#define TREADLE_NAME(name) #name,
    TREADLE_FEATURES(TREADLE_NAME)
#undef TREADLE_NAME
};

/// The feature's name, as spelled in `Feature`.
constexpr std::string_view name_of(Feature feature) { return feature_names[static_cast<uint32_t>(feature)]; }

/// The feature called `name`, if there is one.
constexpr std::optional<Feature> feature_named(std::string_view name) {
  for (uint32_t i = 0; i < std::size(feature_names); ++i)
    if (feature_names[i] == name) return static_cast<Feature>(i);
  return std::nullopt;
}

/// A set of features.
class Features {
 public:
  constexpr Features() = default;
  constexpr Features(std::initializer_list<Feature> features) {
    for (Feature feature : features) add(feature);
  }
  constexpr void add(Feature feature) { bits_ |= bit(feature); }
  constexpr void remove(Feature feature) { bits_ &= ~bit(feature); }
  constexpr bool has(Feature feature) const { return (bits_ & bit(feature)) != 0; }
  constexpr bool has(Features all) const { return (bits_ & all.bits_) == all.bits_; }
  /// Calls `visit` with each member, in the order of `Feature`.
  constexpr void for_each(auto visit) const {
    for (uint32_t i = 0; i < std::size(feature_names); ++i)
      if (has(static_cast<Feature>(i))) visit(static_cast<Feature>(i));
  }
  friend constexpr Features operator&(Features a, Features b) { return a.bits_ &= b.bits_, a; }
  friend constexpr Features operator|(Features a, Features b) { return a.bits_ |= b.bits_, a; }
  friend constexpr bool operator==(Features, Features) = default;

 private:
  static constexpr uint64_t bit(Feature feature) { return uint64_t{1} << static_cast<uint32_t>(feature); }
  uint64_t bits_ = 0;
};

}  // namespace treadle
