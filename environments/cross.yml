# What cross builds take from this machine: QEMU, and the headers that serve every target. Apart from the build's
# packages because their folder also holds the headers of this machine's TBB and GoogleTest.
channels: [conda-forge, nodefaults]
dependencies:
  - qemu-execve-aarch64>=10
  - cuda-cudart-dev_linux-64
  - libvulkan-headers>=1.4
  - opencl-headers
  - webgpu-headers
  - wgpu-native
  - fmt
  - nlohmann_json
