# The install component "kit": the device tests, the Python package and the benchmark, with the libraries that they need,
# for a machine that has a GPU and none of the build tools. The peers' own libraries are that machine's.

get_property(tests GLOBAL PROPERTY TREADLE_DEVICE_TESTS)
get_property(peers GLOBAL PROPERTY TREADLE_PEER_FILES)
set(programs ${tests} add bench fft matmul)
set(kit COMPONENT kit EXCLUDE_FROM_ALL)
add_custom_target(kit DEPENDS ${programs})

# The build folder has the same layout. CMake's room for changing the path would hide the rest of it from its own search.
set_target_properties(${programs} process_plugin PROPERTIES INSTALL_RPATH $ORIGIN/../lib BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS ${programs} process_plugin RUNTIME_DEPENDENCY_SET kit RUNTIME DESTINATION bin ${kit} LIBRARY DESTINATION bin ${kit})
install(TARGETS treadle_runtime treadle_ops RUNTIME_DEPENDENCY_SET kit LIBRARY DESTINATION lib ${kit})
install(RUNTIME_DEPENDENCY_SET kit DESTINATION lib ${kit} POST_EXCLUDE_REGEXES "^(/usr)?/lib")
# The runtime opens this one by name, and no GPU's driver brings it.
find_library(TREADLE_WGPU_LIBRARY wgpu_native REQUIRED)
install(PROGRAMS ${TREADLE_WGPU_LIBRARY} DESTINATION lib ${kit})
install(FILES ${peers} DESTINATION bin/peers ${kit})
install(PROGRAMS scripts/kit-test.sh DESTINATION . RENAME test ${kit})
install(PROGRAMS scripts/bench.sh DESTINATION . RENAME bench ${kit})

if(NOT TREADLE_PYTHON)
  return()
endif()

set(modules bench_calls bench_models)
add_dependencies(kit ${modules} test_python)
set_target_properties(${modules} PROPERTIES INSTALL_RPATH $ORIGIN/../lib BUILD_WITH_INSTALL_RPATH ON)
set_target_properties(treadle_python PROPERTIES INSTALL_RPATH $ORIGIN/../../lib BUILD_WITH_INSTALL_RPATH ON)

set(python_files FILES_MATCHING REGEX "\\.(pyi?|typed)$" PATTERN __pycache__ EXCLUDE)
install(TARGETS treadle_python LIBRARY DESTINATION python/treadle ${kit})
install(TARGETS ${modules} LIBRARY DESTINATION python ${kit})
install(DIRECTORY ${PROJECT_BINARY_DIR}/python/treadle DESTINATION python ${kit} ${python_files})
install(DIRECTORY tests/python DESTINATION tests ${kit} ${python_files})
install(DIRECTORY bench/library DESTINATION . ${kit} ${python_files})
install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/python_tests.treadle DESTINATION bin ${kit})
install(FILES pyproject.toml DESTINATION . ${kit})
