# Each peer that is installed becomes a shared object in bin/peers/, which the benchmark opens if it can.
set(TREADLE_PEERS "" CACHE STRING "Further prefixes to look for the benchmark's peers in")
set(TREADLE_PEER_CUDA_ARCHITECTURE 90 CACHE STRING "The compute capability that nvcc builds the benchmark's peers for")
set(folder ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/peers)
set(includes ${PROJECT_SOURCE_DIR}/bench ${PROJECT_SOURCE_DIR}/include)

# Builds NAME.cpp as a peer for KIND, which is BACKEND.FAMILY.
function(add_peer kind name)
  add_library(peer_${name} MODULE ${name}.cpp)
  set_target_properties(peer_${name} PROPERTIES PREFIX ${kind}. OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${folder})
  target_include_directories(peer_${name} PRIVATE ${includes})
  target_link_libraries(peer_${name} PRIVATE ${ARGN})
  add_dependencies(bench peer_${name})
  set_property(GLOBAL APPEND PROPERTY TREADLE_PEER_FILES $<TARGET_FILE:peer_${name}>)
endfunction()

# The same, if HEADER and the libraries that follow are installed.
function(add_peer_if_found kind name header)
  find_path(include ${header} NO_CACHE)
  if(NOT include)
    return()
  endif()
  foreach(library IN LISTS ARGN)
    find_library(path_${library} ${library} PATH_SUFFIXES lib64 NO_CACHE)
    if(NOT path_${library})
      return()
    endif()
    list(APPEND paths ${path_${library}})
  endforeach()
  add_peer(${kind} ${name} ${paths})
  target_include_directories(peer_${name} SYSTEM PRIVATE ${include})
endfunction()

list(PREPEND CMAKE_PREFIX_PATH ${TREADLE_PEERS})
add_peer_if_found(cpu.gemm onednn dnnl.hpp dnnl)
add_peer_if_found(cpu.gemm openblas cblas.h openblas)
add_peer_if_found(cpu.user pocl CL/cl.h OpenCL)
add_peer_if_found(opencl.user opencl_c CL/cl.h OpenCL)
# Their source is embedded, so that a kit needs no file of this tree.
file(READ opencl.cl source)
file(CONFIGURE OUTPUT opencl_source.inc CONTENT "R\"cl(@source@)cl\"" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS opencl.cl)
set_source_files_properties(pocl.cpp opencl_c.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

find_program(glslang glslang NO_CACHE)
if(glslang)
  add_peer_if_found(vulkan.user glsl vulkan/vulkan.h vulkan)
endif()
if(TARGET peer_glsl)
  foreach(kernel saxpy stencil blur histogram n_body black_scholes spmv tiled_matmul reduction transpose)
    add_custom_command(
      OUTPUT ${kernel}.words
      COMMAND ${glslang} --quiet --target-env vulkan1.2 -D${kernel} -x -o ${kernel}.words ${CMAKE_CURRENT_SOURCE_DIR}/glsl.comp
      DEPENDS glsl.comp
      VERBATIM)
    target_sources(peer_glsl PRIVATE ${kernel}.words)
    string(APPEND shaders "{\"${kernel}\", {\n#include \"${kernel}.words\"\n}},\n")
  endforeach()
  file(GENERATE OUTPUT glsl_shaders.inc CONTENT "${shaders}")
  target_include_directories(peer_glsl PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endif()

find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_FOUND)
  add_peer(cpu.user openmp OpenMP::OpenMP_CXX)
  target_compile_options(peer_openmp PRIVATE -O3 -march=native -fno-math-errno -ffp-contract=fast)
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_compile_options(peer_openmp PRIVATE -fveclib=libmvec)
    target_link_libraries(peer_openmp PRIVATE mvec)
  endif()
endif()

# nvcc is called directly, so that the rest of the project never depends on CMake's CUDA language.
find_program(nvcc nvcc PATHS /usr/local/cuda/bin NO_CACHE)
if(NOT nvcc)
  return()
endif()
file(REAL_PATH ${nvcc} nvcc)
cmake_path(GET nvcc PARENT_PATH toolkit)
cmake_path(GET toolkit PARENT_PATH toolkit)
list(PREPEND CMAKE_PREFIX_PATH ${toolkit})
add_peer_if_found(cuda.gemm cublas cublas_v2.h cublas cudart)
list(TRANSFORM includes PREPEND -I)
foreach(peer cuda.launch.runtime cuda.user.nvcc)
  string(REGEX REPLACE ".*\\." "" name ${peer})
  add_custom_command(
    OUTPUT ${folder}/${peer}.so
    COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
    COMMAND ${nvcc} -std=c++20 -O2 -arch=sm_${TREADLE_PEER_CUDA_ARCHITECTURE} --expt-relaxed-constexpr ${includes}
            -shared -Xcompiler=-fPIC -cudart=shared -Xlinker=-rpath,${toolkit}/lib64 -MD -MF ${name}.d
            ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu -o ${folder}/${peer}.so
    DEPENDS ${name}.cu
    DEPFILE ${name}.d
    COMMENT "Building the peer ${name} with nvcc"
    VERBATIM)
  add_custom_target(peer_${name} DEPENDS ${folder}/${peer}.so)
  add_dependencies(bench peer_${name})
  set_property(GLOBAL APPEND PROPERTY TREADLE_PEER_FILES ${folder}/${peer}.so)
endforeach()
