add_test(NAME models COMMAND python -B -m pytest -q -rs ${CMAKE_CURRENT_SOURCE_DIR}/test_models.py)
set_tests_properties(models PROPERTIES ENVIRONMENT TREADLE_PROGRAMS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
