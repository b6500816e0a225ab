# What the front ends of SPIR-V, GLSL and HLSL add to treadle_compiler.

find_package(SPIRV-Tools REQUIRED CONFIG)
target_link_libraries(treadle_compiler PRIVATE SPIRV-Tools nlohmann_json::nlohmann_json)

# Lets SOURCE include the bytes of FILE as "NAME.inc", where NAME is the last part of FILE.
function(treadle_include_bytes source file)
  cmake_path(GET file FILENAME name)
  set(script ${PROJECT_SOURCE_DIR}/cmake/WriteBytes.cmake)
  add_custom_command(OUTPUT ${name}.inc COMMAND ${CMAKE_COMMAND} -DFROM=${file} -DTO=${name}.inc -P ${script}
                     DEPENDS ${file} ${script} VERBATIM)
  set_property(SOURCE ${source} PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
  set_property(SOURCE ${source} APPEND PROPERTY OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${name}.inc)
endfunction()

# Unoptimised IR that is meant for optimising, as from a kernel file. It holds the paths that clang is given, so they
# are relative.
set(library ${CMAKE_CURRENT_LIST_DIR}/kernels/library.cpp)
file(RELATIVE_PATH library_path ${CMAKE_CURRENT_BINARY_DIR} ${library})
file(RELATIVE_PATH include_path ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/include)
add_custom_command(
  OUTPUT shader_library.bc
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/clang++ -std=c++23 -DTREADLE_COMPILER=1 -I${include_path} -O2
          -Xclang -disable-llvm-passes -Xclang -disable-lifetime-markers -Xclang -fconvergent-functions -fno-exceptions
          -fno-stack-protector -fno-math-errno -ffp-contract=fast-honor-pragmas -fno-strict-aliasing
          -emit-llvm -c ${library_path} -o shader_library.bc -MD -MF shader_library.d
  DEPENDS ${library}
  DEPFILE shader_library.d VERBATIM)
treadle_include_bytes(frontend/spirv/load_library.cpp ${CMAKE_CURRENT_BINARY_DIR}/shader_library.bc)
foreach(name prelude thin_matrices)
  treadle_include_bytes(frontend/hlsl/slangc.cpp ${CMAKE_CURRENT_SOURCE_DIR}/frontend/hlsl/${name}.slang)
endforeach()
