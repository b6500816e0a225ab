# Settings shared by Treadle's own targets.

# Compiles the files that TARGET has so far a folder at a time, subfolders and all, which is four times quicker: most
# of a file's time goes on the same headers and templates. The files of a folder must therefore not define one name twice.
function(treadle_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source NORMALIZE OUTPUT_VARIABLE path)
    cmake_path(RELATIVE_PATH path OUTPUT_VARIABLE relative)
    string(REGEX MATCH "^(\\.\\./)?[^/]+/" folder ${relative})
    # Clang's names clash with LLVM's.
    file(STRINGS ${path} uses_clang REGEX "^using namespace clang;$" LIMIT_COUNT 1)
    string(MAKE_C_IDENTIFIER "files ${folder}${uses_clang}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Keeps the folders of the checkout and of its dependencies out of TARGET's code.
function(treadle_hide_folders target)
  foreach(folder IN LISTS CMAKE_PREFIX_PATH PROJECT_SOURCE_DIR)
    target_compile_options(${target} PRIVATE -fmacro-prefix-map=${folder}/=)
  endforeach()
endfunction()

# Gives TARGET the project's include paths, warnings and formatting library.
function(treadle_source_target target)
  treadle_compile_by_folder(${target})
  treadle_hide_folders(${target})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_features(${target} PUBLIC cxx_std_23)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                                           $<$<CXX_COMPILER_ID:GNU>:-Wno-dangling-reference -Wno-subobject-linkage>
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
