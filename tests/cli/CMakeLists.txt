treadle_test(cli LINK treadle_test_support nlohmann_json::nlohmann_json)
target_compile_definitions(test_cli PRIVATE TREADLE_COMMAND="$<TARGET_FILE:treadle_cli>")
add_dependencies(test_cli treadle_cli)

add_test(NAME cli_npy COMMAND python -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/npy_test.py)
set_tests_properties(cli_npy PROPERTIES ENVIRONMENT TREADLE_COMMAND=$<TARGET_FILE:treadle_cli>)
