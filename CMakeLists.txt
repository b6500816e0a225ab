cmake_minimum_required(VERSION 4.4)
project(treadle VERSION 0.1.0 DESCRIPTION "GPU compute for C++" LANGUAGES CXX)

include(cmake/TreadleRequirements.cmake)
if(treadle_NOT_FOUND_MESSAGE)
  message(FATAL_ERROR ${treadle_NOT_FOUND_MESSAGE})
endif()

option(TREADLE_DEVELOPER "Build the tests, examples and benchmark" ${PROJECT_IS_TOP_LEVEL})
option(TREADLE_PYTHON "Build the Python package" ${TREADLE_DEVELOPER})
option(TREADLE_WERROR "Treat warnings in Treadle's own source as errors" OFF)
set(TREADLE_FAMILIES "" CACHE STRING "The folders of src/ops to build; empty means all")
set(TREADLE_RAY "" CACHE PATH "A Python environment with Ray and its C++ library, to build treadle::cluster")
set(TREADLE_HOST_COMPILER "" CACHE FILEPATH "A treadle-compiler that is already built, to compile kernels with")

include(CMakeDependentOption)
cmake_dependent_option(TREADLE_BOOTSTRAP "In another project, build Treadle with tools that it fetches for itself" ON
                       "NOT PROJECT_IS_TOP_LEVEL;NOT CMAKE_CROSSCOMPILING;NOT TREADLE_RAY" OFF)
if(TREADLE_BOOTSTRAP)
  include(cmake/Bootstrap.cmake)
  return()
endif()

enable_language(C)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

include(cmake/Targets.cmake)
include(cmake/TreadleKernels.cmake)

if(CMAKE_CROSSCOMPILING)
  include(cmake/Cross.cmake)
  return()
endif()

# Each part uses only those before it.
foreach(part src/bundle src/compiler src/runtime src/jit tools src/ops)
  add_subdirectory(${part})
endforeach()

if(TREADLE_RAY)
  add_subdirectory(src/cluster)
endif()

if(TREADLE_PYTHON)
  add_subdirectory(python)
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_SHARED_LIBS AND NOT CMAKE_CROSSCOMPILING)
  include(cmake/Package.cmake)
endif()

if(TREADLE_DEVELOPER)
  enable_testing()
  foreach(part examples tests bench)
    add_subdirectory(${part})
  endforeach()
  include(cmake/Kit.cmake)
endif()
