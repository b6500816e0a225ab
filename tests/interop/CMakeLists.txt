treadle_test(interop DEVICE LINK treadle_test_support)
target_include_directories(test_interop SYSTEM PRIVATE ${TREADLE_CUDA_INCLUDE_DIR} ${TREADLE_VULKAN_INCLUDE_DIR}
                           ${TREADLE_WGPU_INCLUDE_DIR})
