find_package(CLI11 REQUIRED)

set(add_kernel ${PROJECT_SOURCE_DIR}/examples/add/add.cpp)
add_executable(bench gemm.cpp launch.cpp main.cpp measure.cpp peers.cpp process.cpp user.cpp user/problems.cpp
               choice.cpp host_data.cpp memory.cpp)
treadle_source_target(bench)
target_include_directories(bench PRIVATE .)
# Most of it reads the command line.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -Os)
target_compile_definitions(bench PRIVATE TREADLE_ADD_KERNEL="${add_kernel}")
target_link_libraries(bench PRIVATE treadle::treadle CLI11::CLI11 nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
treadle_add_kernels(bench ${add_kernel} kernels/checked.cpp kernels/unchecked.cpp kernels/intensity.cpp)
# The programs that start/add and compile/add time.
add_dependencies(bench treadle_cli add)

find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
find_package(nanobind CONFIG REQUIRED HINTS ${Python_SITELIB}/nanobind/cmake)
foreach(name calls models)
  nanobind_add_module(bench_${name} STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS ${name}.cpp)
  target_include_directories(bench_${name} PRIVATE ${PROJECT_SOURCE_DIR}/examples)
  target_link_libraries(bench_${name} PRIVATE treadle::treadle nlohmann_json::nlohmann_json)
  set_target_properties(bench_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python)
endforeach()

if(TARGET treadle::cluster)
  treadle_add_cluster_program(bench_cluster cluster/main.cpp)
  treadle_add_kernels(bench_cluster_code cluster/kernels/churn.cpp)
  target_link_libraries(bench_cluster_code PRIVATE fmt::fmt-header-only)
endif()

add_subdirectory(peers)
