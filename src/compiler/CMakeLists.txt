find_package(Clang REQUIRED CONFIG)
find_package(glslang REQUIRED CONFIG)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "Treadle needs Clang and LLVM 22; found ${LLVM_PACKAGE_VERSION} in ${LLVM_DIR}")
endif()

treadle_library(compiler .)
target_include_directories(treadle_compiler SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS} ${CLANG_INCLUDE_DIRS})
# Nearly all of a compilation's time is spent inside LLVM, so optimising this code further only slows the build.
target_compile_options(treadle_compiler PRIVATE -Og)
target_compile_definitions(treadle_compiler PRIVATE TREADLE_CLANG="${LLVM_TOOLS_BINARY_DIR}/clang++")
target_compile_definitions(treadle_compiler PRIVATE TREADLE_LINKER="${LLVM_TOOLS_BINARY_DIR}/ld.lld")
target_compile_definitions(treadle_compiler PRIVATE TREADLE_INCLUDE="${PROJECT_SOURCE_DIR}/include")
target_link_libraries(treadle_compiler PUBLIC treadle_bundle LLVM
                      PRIVATE clang-cpp glslang::glslang glslang::glslang-default-resource-limits)
include(frontend/spirv/Shaders.cmake)
