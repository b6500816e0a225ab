if(NOT TREADLE_PYTHON)
  return()
endif()

# The tests find this bundle from the package's folder, here and in the kit.
set(bundle ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/python_tests.treadle)
add_custom_command(OUTPUT ${bundle} DEPENDS kernels/user.cpp treadle::compiler VERBATIM
                   COMMAND treadle::compiler ${CMAKE_CURRENT_SOURCE_DIR}/kernels/user.cpp --output ${bundle})
add_custom_target(test_python ALL DEPENDS ${bundle} treadle_python)

# The files of a family, such as test_gemm.py and test_gemm_weights.py, share one process and its compiled kernels.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
list(TRANSFORM files REPLACE "^.*/test_([a-z0-9]+)[^/]*$" "\\1" OUTPUT_VARIABLE families)
list(REMOVE_DUPLICATES families)
foreach(family IN LISTS families)
  set(own ${files})
  list(FILTER own INCLUDE REGEX "/test_${family}[._][^/]*$")
  add_test(NAME python_${family} COMMAND python -B -m pytest -q -rs ${own} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
