# What ./dev bench times the library beside.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - numpy>=2
  - ml_dtypes
  - onnx
  - onnxruntime
  - pytorch-cpu
