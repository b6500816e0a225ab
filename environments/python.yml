# What tests, lints and times the Python package.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - numpy>=2
  - ml_dtypes
  - onnx
  - pillow
  - pytest
  - pytest-xdist
  - ruff
  - mypy
