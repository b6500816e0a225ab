# A program of its own, since it replaces operator new.
treadle_test(injection DEVICE LINK treadle_test_support treadle::treadle)
target_sources(test_injection PRIVATE faulty_device.cpp heap.cpp)
