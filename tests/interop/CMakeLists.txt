treadle_test(interop DEVICE LINK treadle_test_support)
target_include_directories(test_interop SYSTEM PRIVATE ${TREADLE_CUDA_INCLUDE_DIR} ${TREADLE_VULKAN_INCLUDE_DIR}
                           ${TREADLE_WGPU_INCLUDE_DIR} ${PROJECT_BINARY_DIR}/tests/docs)
treadle_add_kernels(test_interop ${PROJECT_SOURCE_DIR}/examples/add/add.cpp)
