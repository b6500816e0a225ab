treadle_test(debug DEVICE LINK treadle_test_support nlohmann_json::nlohmann_json)
treadle_add_kernels(test_debug kernels/reports_cuda.cu kernels/reports_opencl.cl)

# What a debug build changes is the CPU's alone.
block()
  set(TREADLE_BACKENDS cpu)
  treadle_add_kernels(test_debug kernels/built/stepped.cpp kernels/built/racing.cpp kernels/built/racing_cuda.cu
                      kernels/built/racing_glsl.comp GROUP 64 DEBUG)
endblock()
