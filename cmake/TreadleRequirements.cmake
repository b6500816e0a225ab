# Sets treadle_NOT_FOUND_MESSAGE to the reason why this project's tools cannot use Treadle, if there is one.

set(treadle_NOT_FOUND_MESSAGE "")
if(CMAKE_VERSION VERSION_LESS 4.4)
  set(treadle_NOT_FOUND_MESSAGE "Treadle needs CMake 4.4, and this is ${CMAKE_VERSION}.")
elseif(NOT CMAKE_CXX_COMPILER_LOADED)
  set(treadle_NOT_FOUND_MESSAGE "Treadle needs C++: put project(NAME CXX) first.")
elseif(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  string(CONCAT treadle_NOT_FOUND_MESSAGE
         "Treadle needs GCC 16, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
         "Choose another with `cmake --fresh -DCMAKE_CXX_COMPILER=g++-16`.")
elseif(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT CMAKE_CROSSCOMPILING)
  include(CheckCXXSourceCompiles)
  check_cxx_source_compiles("#include <cstddef>\nstatic_assert(_GLIBCXX_RELEASE >= 16, \"\");\nint main() {}"
                            TREADLE_HAS_LIBSTDCXX_16)
  if(NOT TREADLE_HAS_LIBSTDCXX_16)
    string(CONCAT treadle_NOT_FOUND_MESSAGE
           "Treadle needs GCC 16's C++ headers and library, which ${CMAKE_CXX_COMPILER} does not use. "
           "Choose GCC with `cmake --fresh -DCMAKE_CXX_COMPILER=g++-16`.")
  endif()
endif()
