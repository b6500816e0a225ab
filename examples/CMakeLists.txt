add_executable(add add/main.cpp)
treadle_add_kernels(add add/add.cpp)

add_executable(tens tens/main.cpp)
treadle_add_kernels(tens tens/tens.hlsl)

add_executable(demo demo/main.cpp)
treadle_add_kernels(demo demo/nbody.cpp)
target_link_libraries(demo PRIVATE treadle::treadle)

foreach(program matmul fft)
  add_executable(${program} ${program}/main.cpp)
  target_link_libraries(${program} PRIVATE treadle::treadle)
endforeach()

find_package(PNG REQUIRED)
add_executable(filters filters/main.cpp)
treadle_add_kernels(filters filters/filters.cpp)
target_link_libraries(filters PRIVATE PNG::PNG)

add_subdirectory(models)

if(TARGET treadle::cluster)
  treadle_add_cluster_program(embed_file cluster/embed_file.cpp)
  target_compile_options(embed_file_code PRIVATE -O0)
  target_link_libraries(embed_file_code PRIVATE models_support)
endif()

add_test(NAME example_demo COMMAND demo)
