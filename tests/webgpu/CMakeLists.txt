treadle_test(webgpu DEVICE LINK treadle_test_support treadle_test_host)
treadle_add_kernels(test_webgpu kernels/native.wgsl CONSTANTS gain=10)
