// The part of system.hpp that depends on the processor alone.
#include "runtime/system.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace treadle::system {

#ifdef __x86_64__

std::string cpu_name() {
  // Three leaves of four words hold the name.
  unsigned words[13] = {};
  for (unsigned leaf = 0; leaf < 3; ++leaf) {
    unsigned* part = words + 4 * leaf;
    if (!__get_cpuid(0x80000002 + leaf, part, part + 1, part + 2, part + 3)) break;
  }
  std::string_view name = reinterpret_cast<const char*>(words);
  size_t first = name.find_first_not_of(' ');
  return first == name.npos ? "x86-64" : std::string(name.substr(first, name.find_last_not_of(' ') + 1 - first));
}

Features cpu_features() {
  __builtin_cpu_init();
  Features features;
  if (__builtin_cpu_supports("x86-64-v2")) features.add(Feature::x86_64);
  if (__builtin_cpu_supports("x86-64-v3")) features.add(Feature::avx2);
  if (__builtin_cpu_supports("x86-64-v4")) features.add(Feature::avx512);
  if (__builtin_cpu_supports("avx512vnni")) features.add(Feature::avx512_vnni);
  if (__builtin_cpu_supports("avxvnni")) features.add(Feature::avx_vnni);
  if (__builtin_cpu_supports("amx-bf16") && __builtin_cpu_supports("amx-int8") && enable_tile_registers())
    features.add(Feature::amx);
  return features;
}

void relax() { __builtin_ia32_pause(); }

#else

std::string cpu_name() { return "AArch64"; }
Features cpu_features() { return {Feature::aarch64}; }
void relax() { asm volatile("yield"); }

#endif

}  // namespace treadle::system
