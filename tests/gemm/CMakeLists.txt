if(NOT TARGET treadle::treadle OR NOT EXISTS ${PROJECT_SOURCE_DIR}/tests/support)
  return()
endif()

treadle_test(gemm DEVICE LINK treadle_test_support treadle::treadle)
