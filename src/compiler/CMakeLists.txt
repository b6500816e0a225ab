find_package(Clang CONFIG)
if(NOT Clang_FOUND)
  message(FATAL_ERROR "Treadle's compiler needs Clang's libraries and the rest of environments/build.yml. "
                      "`./dev build` and `./dev package` fetch them; see docs/install.md.")
endif()
find_package(glslang REQUIRED CONFIG)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "Treadle needs Clang and LLVM 22; found ${LLVM_PACKAGE_VERSION} in ${LLVM_DIR}")
endif()

treadle_library(compiler .)
target_include_directories(treadle_compiler SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS} ${CLANG_INCLUDE_DIRS})
# Nearly all of a compilation's time is spent inside LLVM, so optimising this code further only slows the build.
target_compile_options(treadle_compiler PRIVATE -Og)
target_link_libraries(treadle_compiler PUBLIC treadle_bundle LLVM
                      PRIVATE clang-cpp glslang::glslang glslang::glslang-default-resource-limits)
include(frontend/spirv/Shaders.cmake)

# The layout that installation.cpp expects. A package has copies where a build folder has these links.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include ${PROJECT_BINARY_DIR}/libexec/treadle)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/treadle ${PROJECT_BINARY_DIR}/include/treadle SYMBOLIC)
file(CREATE_LINK ${LLVM_INSTALL_PREFIX} ${PROJECT_BINARY_DIR}/libexec/treadle/llvm SYMBOLIC)
find_program(TREADLE_SLANGC slangc DOC "Slang's compiler, for HLSL")
if(TREADLE_SLANGC)
  cmake_path(GET TREADLE_SLANGC PARENT_PATH slang)
  file(CREATE_LINK ${slang} ${PROJECT_BINARY_DIR}/libexec/treadle/slang SYMBOLIC)
endif()
# glslang is built without the type information that this check of UBSan needs.
target_compile_options(treadle_compiler PRIVATE $<$<CONFIG:Debug>:-fno-sanitize=vptr>)
