add_library(treadle_test_support STATIC devices.cpp)
target_include_directories(treadle_test_support PUBLIC ..)
target_compile_definitions(treadle_test_support PRIVATE TREADLE_RUNTIME_ONLY)
target_link_libraries(treadle_test_support PUBLIC treadle::runtime GTest::gmock)
