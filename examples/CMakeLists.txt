add_executable(add add/main.cpp)
treadle_add_kernels(add add/add.cpp)

add_executable(tens tens/main.cpp)
treadle_add_kernels(tens tens/tens.hlsl)

add_executable(demo demo/main.cpp)
treadle_add_kernels(demo demo/nbody.cpp)
target_link_libraries(demo PRIVATE treadle::treadle)

add_test(NAME example_add COMMAND add)
set_tests_properties(example_add PROPERTIES PASS_REGULAR_EXPRESSION "^11\n22\n33\n44\n55\n$")
add_test(NAME example_demo COMMAND demo)
