# Vulkan on the CPU, for the tests. Apart from the build's packages because Mesa pins another LLVM.
channels: [conda-forge, nodefaults]
dependencies:
  - mesa-lavapipe
  - vulkan-validation-layers
