find_package(CLI11 REQUIRED)

add_library(treadle_tool_files STATIC files.cpp)
treadle_source_target(treadle_tool_files)
target_include_directories(treadle_tool_files PUBLIC .)
target_link_libraries(treadle_tool_files PUBLIC treadle_compiler CLI11::CLI11)

# What treadle_add_kernels runs. It is apart from the command line so that kernels do not depend on the runtime.
add_executable(treadle-embed embed.cpp)
add_executable(treadle::embed ALIAS treadle-embed)

file(GLOB commands CONFIGURE_DEPENDS cli/*.cpp)
add_executable(treadle_cli ${commands})
set_target_properties(treadle_cli PROPERTIES OUTPUT_NAME treadle)
target_compile_definitions(treadle_cli PRIVATE TREADLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(treadle_cli PRIVATE treadle::runtime nlohmann_json::nlohmann_json)

foreach(tool treadle-embed treadle_cli)
  treadle_source_target(${tool})
  target_compile_options(${tool} PRIVATE -O1)
  target_link_libraries(${tool} PRIVATE treadle_tool_files)
endforeach()
