# What the cluster component needs. conda-forge's Ray has no C++ library, so both halves are its makers' wheels.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - cereal
  - pip
  - pip: [ray==2.61.0, ray-cpp==2.61.0]
