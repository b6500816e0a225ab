treadle_test(shaders DEVICE LINK treadle_test_support)

find_program(SPIRV_AS spirv-as REQUIRED)
set(assembly ${CMAKE_CURRENT_SOURCE_DIR}/kernels/assembled.spvasm)
add_custom_command(OUTPUT assembled.spv COMMAND ${SPIRV_AS} ${assembly} -o assembled.spv DEPENDS ${assembly} VERBATIM)
treadle_add_kernels(test_shaders ${CMAKE_CURRENT_BINARY_DIR}/assembled.spv CONSTANTS 7=5)

file(GLOB shaders CONFIGURE_DEPENDS kernels/*.hlsl kernels/*.comp)
list(FILTER shaders EXCLUDE REGEX "/(specialized|arrays)[.]")
treadle_add_kernels(test_shaders ${shaders})
treadle_add_kernels(test_shaders kernels/arrays.hlsl CONSTANTS open=3)
treadle_add_kernels(test_shaders kernels/specialized.comp CONSTANTS 0=3 length=5 scale=-1.5 negate=true)
