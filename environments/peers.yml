# What the benchmark measures the CPU against. Apart from the build's packages because PoCL pins another LLVM.
channels: [conda-forge, nodefaults]
dependencies:
  - pocl-cpu>=7
  - opencl-headers
  - onednn
  - openblas
