find_package(LLVM REQUIRED CONFIG)
treadle_test(emit LINK treadle_test_support treadle::compile)
target_compile_definitions(test_emit PRIVATE TREADLE_COMMAND="$<TARGET_FILE:treadle_cli>"
                           CLANG="${LLVM_TOOLS_BINARY_DIR}/clang" FORMS="${CMAKE_CURRENT_SOURCE_DIR}/kernels/forms.cpp"
                           ADD="${PROJECT_SOURCE_DIR}/examples/add/add.cpp")
add_dependencies(test_emit treadle_cli)
