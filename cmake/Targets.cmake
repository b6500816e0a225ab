# Settings shared by Treadle's own targets.

# Gives TARGET the project's include paths, warnings and formatting library.
function(treadle_source_target target)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                                           $<$<BOOL:${TREADLE_WERROR}>:-Werror>)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:fmt::fmt-header-only>)
endfunction()

# Adds the library treadle_NAME, made of every .cpp file under the folders that follow. Files under a kernels/ folder
# are for treadle_add_kernels, and are left out. A PUBLIC library follows BUILD_SHARED_LIBS, and the others are static.
function(treadle_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library PUBLIC "" "")
  list(TRANSFORM library_UNPARSED_ARGUMENTS APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${patterns})
  list(FILTER sources EXCLUDE REGEX "(^|/)kernels/")
  if(library_PUBLIC)
    add_library(treadle_${name} ${sources})
  else()
    add_library(treadle_${name} STATIC ${sources})
  endif()
  treadle_source_target(treadle_${name})
endfunction()

# Precompiles the standard headers that most files of TARGET include, and the headers that follow.
function(treadle_precompile target)
  if(TREADLE_PRECOMPILE)
    target_precompile_headers(${target} PRIVATE <algorithm> <filesystem> <functional> <map> <memory> <mutex> <optional> <set>
                              <span> <string> <variant> <vector> <fmt/format.h> <fmt/ranges.h> ${ARGN})
  endif()
endfunction()
