# What a build for Windows links, as win-64 packages. The compiler is the build environment's Clang.
channels: [conda-forge, nodefaults]
dependencies:
  - m2w64-sysroot_win-64
  - libgcc-devel_win-64>=15
  - libstdcxx-devel_win-64>=15
  - libstdcxx>=15
  - zstd
