find_package(SPIRV-Tools REQUIRED)
treadle_test(vulkan LINK treadle_bundle SPIRV-Tools-shared GTest::gmock_main)
target_compile_definitions(test_vulkan PRIVATE BUILD_FOLDER="${PROJECT_BINARY_DIR}"
                           OWN_BUNDLE="${CMAKE_CURRENT_BINARY_DIR}/test_vulkan.kernels/shapes.treadle")
add_dependencies(test_vulkan treadle_ops)
