# The package is put together in python/treadle under the build folder.
find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
find_package(nanobind CONFIG REQUIRED HINTS ${Python_SITELIB}/nanobind/cmake)
find_path(TREADLE_DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
set(package ${CMAKE_CURRENT_BINARY_DIR}/treadle)

# FOLDER.cpp binds src/ops/FOLDER.
file(GLOB sources CONFIGURE_DEPENDS core/*.cpp)
file(GLOB bindings CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
if(TREADLE_FAMILIES)
  list(JOIN TREADLE_FAMILIES | folders)
  list(FILTER bindings INCLUDE REGEX "^(common|${folders})\\.cpp$")
endif()

nanobind_add_module(treadle_python STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS NOSTRIP NOMINSIZE ${sources} ${bindings})
treadle_source_target(treadle_python)
target_include_directories(treadle_python PRIVATE .)
target_include_directories(treadle_python SYSTEM PRIVATE ${TREADLE_DLPACK_INCLUDE_DIR})
target_compile_definitions(treadle_python PRIVATE TREADLE_RUNTIME_ONLY TREADLE_VERSION="${PROJECT_VERSION}")
target_compile_options(treadle_python PRIVATE -O1)
target_link_libraries(treadle_python PRIVATE treadle::treadle treadle::compile)
set_target_properties(treadle_python PROPERTIES OUTPUT_NAME _treadle LIBRARY_OUTPUT_DIRECTORY ${package}
                                                BUILD_RPATH_USE_ORIGIN ON)
configure_file(treadle/__init__.py ${package}/__init__.py COPYONLY)
add_custom_command(TARGET treadle_python POST_BUILD
                   COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/write_stubs.py ${package} VERBATIM)
