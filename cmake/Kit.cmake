# The install component "kit": the device tests and the benchmark, with the libraries that they need, for a machine that
# has a GPU and none of the build tools. The peers' own libraries are that machine's.

get_property(tests GLOBAL PROPERTY TREADLE_DEVICE_TESTS)
get_property(peers GLOBAL PROPERTY TREADLE_PEER_FILES)
set(programs ${tests} add bench)
set(kit COMPONENT kit EXCLUDE_FROM_ALL)
add_custom_target(kit DEPENDS ${programs})

set_target_properties(${programs} process_plugin PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
install(TARGETS ${programs} process_plugin RUNTIME_DEPENDENCY_SET kit RUNTIME DESTINATION bin ${kit} LIBRARY DESTINATION bin ${kit})
install(RUNTIME_DEPENDENCY_SET kit DESTINATION lib ${kit} POST_EXCLUDE_REGEXES "^(/usr)?/lib")
# The runtime opens this one by name, and no GPU's driver brings it.
find_library(TREADLE_WGPU_LIBRARY wgpu_native REQUIRED)
install(PROGRAMS ${TREADLE_WGPU_LIBRARY} DESTINATION lib ${kit})
install(FILES ${peers} DESTINATION bin/peers ${kit})
install(PROGRAMS ${PROJECT_SOURCE_DIR}/scripts/kit-test.sh DESTINATION . RENAME test ${kit})
