# Each of these tests needs a process in which no driver has started, so they have a program of their own.
treadle_test(process DEVICE LINK GTest::gmock_main ${CMAKE_DL_LIBS})

# A shared library with a runtime of its own, beside the program that loads it.
add_library(process_plugin MODULE plugin.cpp)
set_target_properties(process_plugin PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
treadle_add_kernels(process_plugin kernels/increment.cpp)
add_dependencies(test_process process_plugin)
