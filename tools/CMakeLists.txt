find_package(CLI11 REQUIRED)

# The one program that links LLVM. treadle_add_kernels, treadle::compile and the command line all run it.
file(GLOB sources CONFIGURE_DEPENDS compiler/*.cpp)
add_executable(treadle-compiler ${sources})
if(TREADLE_HOST_COMPILER)
  add_executable(treadle::compiler IMPORTED GLOBAL)
  set_target_properties(treadle::compiler PROPERTIES IMPORTED_LOCATION ${TREADLE_HOST_COMPILER})
else()
  add_executable(treadle::compiler ALIAS treadle-compiler)
endif()
target_link_libraries(treadle-compiler PRIVATE treadle_compiler)

# The values of `treadle run`, as text and as .npy files.
treadle_library(operands operands)
target_include_directories(treadle_operands PUBLIC .)
target_compile_options(treadle_operands PRIVATE -O1)
target_link_libraries(treadle_operands PUBLIC treadle_bundle)

file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(treadle_cli ${sources})
set_target_properties(treadle_cli PROPERTIES OUTPUT_NAME treadle)
target_compile_definitions(treadle_cli PRIVATE TREADLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(treadle_cli PRIVATE treadle::compile treadle_operands nlohmann_json::nlohmann_json)

foreach(tool treadle-compiler treadle_cli)
  treadle_source_target(${tool})
  target_include_directories(${tool} PRIVATE .)
  target_compile_options(${tool} PRIVATE -O1)
  target_link_libraries(${tool} PRIVATE CLI11::CLI11)
endforeach()
# Reading a command line takes no time, and optimising the code that does it takes a lot.
set_source_files_properties(compiler/main.cpp cli/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
