if(NOT TREADLE_PYTHON)
  return()
endif()

# The tests find this bundle from the package's folder, here and in the kit.
set(bundle ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/python_tests.treadle)
add_custom_command(OUTPUT ${bundle} DEPENDS kernels/user.cpp treadle::compiler VERBATIM
                   COMMAND treadle::compiler ${CMAKE_CURRENT_SOURCE_DIR}/kernels/user.cpp --output ${bundle})
add_custom_target(test_python ALL DEPENDS ${bundle} treadle_python)

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  string(REPLACE test_ python_ name ${name})
  add_test(NAME ${name} COMMAND python -B -m pytest -q -rs ${file} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
