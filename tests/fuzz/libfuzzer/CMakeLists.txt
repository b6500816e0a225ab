# A project of its own, for Clang: `./dev fuzz parsers` builds it. BUILT is Treadle's ordinary build.
cmake_minimum_required(VERSION 4.4)
project(fuzzer C CXX)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../../..)

foreach(package zstd Clang fmt glslang nlohmann_json SPIRV-Tools)
  find_package(${package} REQUIRED CONFIG)
endforeach()

add_executable(fuzzer)

# Adds files as one unit, with coverage if they are what is fuzzed.
function(add_unit name sanitizers)
  list(TRANSFORM ARGN PREPEND ${root})
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  list(FILTER files EXCLUDE REGEX load_library)
  add_library(${name} OBJECT ${files})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${name} PRIVATE -gline-tables-only -fsanitize=${sanitizers} -fno-sanitize=vptr -fno-sanitize-recover=all)
  target_compile_definitions(${name} PRIVATE _GLIBCXX_ASSERTIONS FUZZ_SEEDS="${BUILT}/tests/fuzz/seeds")
  target_include_directories(${name} PRIVATE ${root}include ${root}src ${root}tools ${root}tests ${root}examples)
  target_link_libraries(${name} PRIVATE fmt::fmt-header-only nlohmann_json::nlohmann_json)
  target_link_libraries(fuzzer PRIVATE ${name})
endfunction()

set(all fuzzer-no-link,address,undefined)
add_unit(bundles ${all} src/bundle/*.cpp)
add_unit(data ${all} tools/operands/*.cpp examples/models/support/safetensors.cpp src/ops/common/dims.cpp)
add_unit(spirv ${all} src/compiler/frontend/spirv/*.cpp)
add_unit(reflection ${all} src/compiler/frontend/ptx/*.cpp src/compiler/frontend/wgsl/*.cpp src/compiler/frontend/check_text.cpp
         src/compiler/frontend/foreign.cpp src/compiler/frontend/interface.cpp)
add_unit(targets address tests/fuzz/*target*.cpp tests/fuzz/libfuzzer/entry.cpp)

# The ordinary libraries hold the same functions again, and the first definition wins.
target_link_options(fuzzer PRIVATE -fuse-ld=lld -fsanitize=fuzzer,address,undefined LINKER:--allow-multiple-definition)
target_link_libraries(fuzzer PRIVATE ${BUILT}/src/compiler/libtreadle_compiler.a ${BUILT}/lib/libtreadle_runtime.so LLVM clang-cpp
                      glslang::glslang glslang::glslang-default-resource-limits SPIRV-Tools zstd::libzstd_shared)
