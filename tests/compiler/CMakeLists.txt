treadle_test(compiler LINK treadle_compiler GTest::gmock_main)
target_compile_definitions(test_compiler PRIVATE REFUSED_PROGRAMS="${CMAKE_CURRENT_SOURCE_DIR}/refused")
target_compile_definitions(test_compiler PRIVATE SHADERS="${PROJECT_SOURCE_DIR}/tests/shaders/kernels")
