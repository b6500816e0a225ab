treadle_test(gemm DEVICE LINK treadle_test_support treadle::treadle)
