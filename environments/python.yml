# What tests, lints and times the Python package.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - numpy>=2
  - ml_dtypes
  - pillow
  - pytest
  - pytest-xdist
  - ruff
  - mypy
  - pip
  - pip: [onnx>=1.24]  # conda-forge's is older, and has wrong answers among its tests
