treadle_test(handles DEVICE LINK treadle_test_support)
