treadle_test(jit LINK treadle_test_support treadle::compile)
target_compile_definitions(test_jit PRIVATE TREADLE_COMMAND="$<TARGET_FILE:treadle_cli>" TENS="$<TARGET_FILE:tens>"
                                            INPUTS="${PROJECT_SOURCE_DIR}/tests/inputs")
add_dependencies(test_jit treadle_cli tens)
