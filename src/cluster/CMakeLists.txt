find_package(TBB REQUIRED)
find_program(TREADLE_RAY_PYTHON python PATHS ${TREADLE_RAY}/bin NO_DEFAULT_PATH REQUIRED)
find_path(TREADLE_CEREAL_INCLUDE_DIR cereal/cereal.hpp HINTS ${TREADLE_RAY}/include REQUIRED)
execute_process(COMMAND ${TREADLE_RAY_PYTHON} -c "import sysconfig; print(sysconfig.get_path('platlib'), end='')"
                OUTPUT_VARIABLE packages COMMAND_ERROR_IS_FATAL ANY)
find_library(TREADLE_RAY_LIBRARY ray_api PATHS ${packages}/ray/cpp/lib NO_DEFAULT_PATH REQUIRED)

# The only code that links Ray. It passes messages on, so optimising it gains nothing.
add_library(treadle_bridge MODULE bridge/bridge.cpp)
treadle_source_target(treadle_bridge)
target_compile_definitions(treadle_bridge PRIVATE _GLIBCXX_USE_CXX11_ABI=0)
target_compile_options(treadle_bridge PRIVATE -O0)
target_include_directories(treadle_bridge SYSTEM PRIVATE ${packages}/ray/cpp/include)
target_link_libraries(treadle_bridge PRIVATE ${TREADLE_RAY_LIBRARY} ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(treadle_cluster ${sources})
add_library(treadle::cluster ALIAS treadle_cluster)
treadle_source_target(treadle_cluster)
target_compile_options(treadle_cluster PRIVATE -O1 -Wno-c23-extensions)  # Clang counts #embed as one
target_compile_definitions(treadle_cluster PRIVATE TREADLE_RAY_PYTHON="${TREADLE_RAY_PYTHON}"
                                                   TREADLE_BRIDGE="$<TARGET_FILE:treadle_bridge>")
# cereal's folder alone, since other libraries' headers may lie beside it.
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/include)
file(CREATE_LINK ${TREADLE_CEREAL_INCLUDE_DIR}/cereal ${CMAKE_CURRENT_BINARY_DIR}/include/cereal SYMBOLIC)
target_include_directories(treadle_cluster SYSTEM PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/include>)
target_link_libraries(treadle_cluster PUBLIC treadle::runtime PRIVATE TBB::tbb ${CMAKE_DL_LIBS})
add_dependencies(treadle_cluster treadle_bridge)

# treadle_add_cluster_program(NAME SOURCE...)
#
# Adds the program NAME. All its code, main included, is in the shared library NAME_code, which workers load: give that
# target the program's libraries and kernels.
function(treadle_add_cluster_program name)
  add_library(${name}_code SHARED ${ARGN})
  target_link_libraries(${name}_code PRIVATE treadle::cluster)
  file(CONFIGURE OUTPUT ${name}_start.cpp CONTENT "// main is in ${name}_code.\n")
  add_executable(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}_start.cpp)
  target_link_libraries(${name} PRIVATE ${name}_code)
endfunction()
