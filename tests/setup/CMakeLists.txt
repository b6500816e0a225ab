treadle_test(setup LINK GTest::gmock_main)
target_compile_definitions(test_setup PRIVATE
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" CMAKE_COMMAND="${CMAKE_COMMAND}" COMPILER="$<TARGET_FILE:treadle-compiler>")
add_dependencies(test_setup treadle-compiler)
