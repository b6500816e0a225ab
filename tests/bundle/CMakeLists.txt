treadle_test(bundle LINK treadle_bundle GTest::gmock_main)
