# What a build for AArch64 Linux links, as linux-aarch64 packages. The compiler is the build environment's Clang.
channels: [conda-forge, nodefaults]
dependencies:
  - sysroot_linux-aarch64=2.34
  - libgcc-devel_linux-aarch64=16
  - libstdcxx-devel_linux-aarch64=16
  - libstdcxx=16
  - tbb-devel
  - zstd
