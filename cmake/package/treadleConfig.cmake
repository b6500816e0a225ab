# find_package(treadle): the functions treadle_add_kernels and treadle_install, and these targets.
#
#   treadle::treadle   the runtime and the library
#   treadle::runtime   the runtime alone
#   treadle::compile   the runtime, and compiling at run time
#   treadle::compiler  the program that treadle_add_kernels runs

include(${CMAKE_CURRENT_LIST_DIR}/TreadleRequirements.cmake)
if(treadle_NOT_FOUND_MESSAGE)
  set(treadle_FOUND FALSE)
  return()
endif()
if(TARGET treadle::runtime)
  return()
endif()
cmake_policy(VERSION 4.4)

block()
  file(REAL_PATH ${CMAKE_CURRENT_LIST_DIR} here)
  cmake_path(SET home NORMALIZE ${here}/../../..)

  add_library(treadle::runtime SHARED IMPORTED GLOBAL)
  set_target_properties(treadle::runtime PROPERTIES IMPORTED_LOCATION ${home}lib/libtreadle_runtime.so
                                                    IMPORTED_SONAME libtreadle_runtime.so TREADLE_HOME ${home})
  target_include_directories(treadle::runtime INTERFACE ${home}include)
  target_compile_features(treadle::runtime INTERFACE cxx_std_23)

  add_library(treadle::treadle SHARED IMPORTED GLOBAL)
  set_target_properties(treadle::treadle PROPERTIES IMPORTED_LOCATION ${home}lib/libtreadle_ops.so
                                                    IMPORTED_SONAME libtreadle_ops.so)
  target_link_libraries(treadle::treadle INTERFACE treadle::runtime)

  add_library(treadle::compile STATIC IMPORTED GLOBAL)
  set_target_properties(treadle::compile PROPERTIES IMPORTED_LOCATION ${home}lib/libtreadle_jit.a)
  target_link_libraries(treadle::compile INTERFACE treadle::runtime)

  add_executable(treadle::compiler IMPORTED GLOBAL)
  set_target_properties(treadle::compiler PROPERTIES IMPORTED_LOCATION ${home}bin/treadle-compiler)
endblock()

include(${CMAKE_CURRENT_LIST_DIR}/TreadleKernels.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/TreadleInstall.cmake)
