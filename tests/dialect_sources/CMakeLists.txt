treadle_test(dialect_sources LINK treadle::compile GTest::gmock_main)
