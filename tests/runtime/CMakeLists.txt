treadle_test(runtime DEVICE LINK treadle_test_support treadle_bundle)
add_subdirectory(process)
