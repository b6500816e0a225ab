# Everything needed to build, test and lint Treadle.
channels: [conda-forge, nodefaults]
dependencies:
  - clangdev=22
  - llvmdev=22
  - compiler-rt=22
  - lld=22
  - gxx=16
  - cmake>=4.4
  - ninja
  - ccache
  - glslang>=16
  - spirv-tools
  - libvulkan-headers>=1.4
  - libvulkan-loader
  - spirv-headers
  - wgpu-native
  - webgpu-headers
  - opencl-headers
  - cuda-cudart-dev_linux-64  # for the driver's header alone
  - cli11
  - fmt
  - nlohmann_json
  - tbb-devel
  - zstd
  - gtest
  - python=3.12
  - pip
  - nanobind
  - dlpack
  # For the examples.
  - icu
  - libcurl
  - libjpeg-turbo
  - libpng
  - zlib
