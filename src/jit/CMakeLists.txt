treadle_library(jit .)
add_library(treadle::compile ALIAS treadle_jit)
target_link_libraries(treadle_jit PUBLIC treadle::runtime PRIVATE treadle_bundle ${CMAKE_DL_LIBS})
add_dependencies(treadle_jit treadle::compiler)
