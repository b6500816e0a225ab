treadle_test(handles DEVICE LINK treadle_test_support)
if(WIN32)
  # A kernel here takes bit-fields beside members of another size, which Windows would lay out otherwise.
  target_compile_options(test_handles PRIVATE -mno-ms-bitfields)
endif()
