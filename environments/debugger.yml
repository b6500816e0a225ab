# For the test that steps through a kernel. Apart from the build's packages because gdb pins another Python.
channels: [conda-forge, nodefaults]
dependencies:
  - gdb>=18
