find_package(TBB REQUIRED)
find_package(Threads REQUIRED)

# Headers alone: the drivers are opened when a program first needs them.
find_path(TREADLE_CUDA_INCLUDE_DIR cuda.h REQUIRED
          PATH_SUFFIXES targets/x86_64-linux/include targets/sbsa-linux/include cuda/include)
find_path(TREADLE_VULKAN_INCLUDE_DIR vulkan/vulkan_core.h REQUIRED)
find_path(TREADLE_WGPU_INCLUDE_DIR wgpu.h REQUIRED PATH_SUFFIXES webgpu)
find_path(TREADLE_OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)

treadle_library(runtime PUBLIC . ../backends ../orchestrate)
add_library(treadle::runtime ALIAS treadle_runtime)
target_include_directories(treadle_runtime SYSTEM PRIVATE ${TREADLE_CUDA_INCLUDE_DIR} ${TREADLE_VULKAN_INCLUDE_DIR}
                           ${TREADLE_WGPU_INCLUDE_DIR} ${TREADLE_OPENCL_INCLUDE_DIR})
target_link_libraries(treadle_runtime PRIVATE treadle_bundle TBB::tbb Threads::Threads ${CMAKE_DL_LIBS})
if(WIN32)
  # The macros of windows.h must reach no other file.
  set_source_files_properties(system_windows.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  # An emulated thread_local may be freed before its destructor runs.
  target_compile_options(treadle_runtime PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-emulated-tls>)
endif()
