treadle_test(bounds DEVICE LINK treadle_test_support)
