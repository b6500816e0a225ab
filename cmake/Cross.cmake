# A build for another machine: the runtime, the library and their tests. The compiler runs here, and is built apart.

if(NOT TREADLE_HOST_COMPILER)
  message(FATAL_ERROR "To cross-compile, set TREADLE_HOST_COMPILER to a treadle-compiler that runs on this machine")
endif()
if(WIN32 AND BUILD_SHARED_LIBS)
  message(FATAL_ERROR "On Windows, Treadle is a static library: turn BUILD_SHARED_LIBS off")
endif()
add_executable(treadle::compiler IMPORTED GLOBAL)
set_target_properties(treadle::compiler PROPERTIES IMPORTED_LOCATION ${TREADLE_HOST_COMPILER})

foreach(part src/bundle src/runtime src/ops)
  add_subdirectory(${part})
endforeach()

if(TREADLE_DEVELOPER)
  enable_testing()
  add_subdirectory(tests)
endif()
