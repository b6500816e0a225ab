treadle_test(runtime DEVICE LINK treadle_test_support treadle_bundle)
if(UNIX)  # these fork
  add_subdirectory(process)
endif()
