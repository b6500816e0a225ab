# The shaders come from the bundles that other targets have made.
set(sources src/ops/treadle_ops)
foreach(suite runtime language differential bounds webgpu)
  list(APPEND sources tests/${suite}/test_${suite})
endforeach()

treadle_test(chromium LINK treadle_test_support treadle_bundle nlohmann_json::nlohmann_json)
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME target)
  add_dependencies(test_chromium ${target})
  string(APPEND folders "\"${PROJECT_BINARY_DIR}/${source}.kernels\",")
endforeach()
target_compile_definitions(test_chromium PRIVATE TREADLE_BUILD="${PROJECT_BINARY_DIR}" TREADLE_BUNDLE_FOLDERS=${folders}
                                                 TREADLE_PAGE="${CMAKE_CURRENT_SOURCE_DIR}/page.html")
