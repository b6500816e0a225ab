# OpenCL on the CPU, for the tests. Apart from the build's packages because PoCL pins another LLVM.
channels: [conda-forge, nodefaults]
dependencies:
  - pocl-cpu>=7
  - ocl-icd-system
