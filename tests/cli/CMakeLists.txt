treadle_test(cli LINK treadle_test_support nlohmann_json::nlohmann_json)
target_compile_definitions(test_cli PRIVATE TREADLE_COMMAND="$<TARGET_FILE:treadle_cli>")
add_dependencies(test_cli treadle_cli)
