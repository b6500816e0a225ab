treadle_test(inputs DEVICE LINK treadle_test_support)

set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/kernels)
set(made ${CMAKE_CURRENT_BINARY_DIR})
find_program(TREADLE_GLSLANG glslang REQUIRED)
find_program(TREADLE_CLANG_DRIVER clang REQUIRED)
add_custom_command(OUTPUT from_spirv.spv DEPENDS kernels/from_glsl.comp VERBATIM
                   COMMAND ${TREADLE_GLSLANG} -V --quiet ${kernels}/from_glsl.comp -o from_spirv.spv)
add_custom_command(OUTPUT from_spir.bc DEPENDS kernels/from_opencl.cl VERBATIM
                   COMMAND ${TREADLE_CLANG_DRIVER} --no-default-config --target=spir64 -O2 -emit-llvm -c ${kernels}/from_opencl.cl -o from_spir.bc)
add_custom_command(OUTPUT from_bundle.treadle DEPENDS kernels/from_hlsl.hlsl treadle::compiler VERBATIM
                   COMMAND treadle::compiler ${kernels}/from_hlsl.hlsl -o from_bundle.treadle)

# from_cubin.cubin is `ptxas -arch=sm_90 from_ptx.ptx`, so that the tests need no CUDA toolkit.
treadle_add_kernels(test_inputs
  kernels/from_hlsl.hlsl kernels/from_nvptx.ll kernels/from_ptx.ptx kernels/from_cubin.cubin kernels/from_wgsl.wgsl
  ${made}/from_bundle.treadle kernels/move.hlsl kernels/weigh.hlsl kernels/layouts.comp ${PROJECT_SOURCE_DIR}/examples/tens/tens.hlsl)
treadle_add_kernels(test_inputs kernels/from_glsl.comp ${made}/from_spirv.spv CONSTANTS factor=10)
treadle_add_kernels(test_inputs ${made}/from_spir.bc GROUP 4)
treadle_add_kernels(test_inputs kernels/from_cuda.cu kernels/from_hip.hip kernels/from_opencl.cl kernels/from_msl.metal GROUP 4)
treadle_add_kernels(test_inputs kernels/structs.cu GROUP "scale<float3, 10>=2")
treadle_add_kernels(test_inputs forms/which.cpp FORMS forms/which.ptx forms/which.wgsl)
