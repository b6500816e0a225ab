if(NOT TARGET treadle_wheel)
  return()
endif()

add_test(NAME install_package COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target treadle_archive treadle_wheel)
set_tests_properties(install_package PROPERTIES FIXTURES_SETUP packages)

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  string(REPLACE test_ install_ name ${name})
  add_test(NAME ${name} COMMAND python -B -m pytest -q -rs ${file} --build ${PROJECT_BINARY_DIR})
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED packages)
endforeach()
