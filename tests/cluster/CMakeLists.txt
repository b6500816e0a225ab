if(NOT TARGET treadle::cluster)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
treadle_add_cluster_program(test_cluster ${sources})
treadle_source_target(test_cluster_code)
target_include_directories(test_cluster_code PRIVATE ..)
target_compile_options(test_cluster_code PRIVATE -O0)
target_compile_definitions(test_cluster_code PRIVATE EMBED_FILE="$<TARGET_FILE:embed_file>"
                                                     REFERENCE="${CMAKE_CURRENT_SOURCE_DIR}/../models/reference.json")
target_link_libraries(test_cluster_code PRIVATE GTest::gmock nlohmann_json::nlohmann_json)

add_dependencies(test_cluster embed embed_file)

add_test(NAME cluster COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
set_tests_properties(cluster PROPERTIES SKIP_RETURN_CODE 77)
