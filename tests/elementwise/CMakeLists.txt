treadle_test(elementwise DEVICE LINK treadle_test_support treadle::treadle)
