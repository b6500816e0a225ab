# Treadle in another project, through FetchContent or add_subdirectory. That project has none of LLVM, TBB and the rest,
# so ./dev fetches them and builds the package's folder, and the project uses that as it would an archive.

message(STATUS "Building Treadle with its own tools; the first time takes about 20 minutes of one core")
execute_process(COMMAND ${PROJECT_SOURCE_DIR}/dev bootstrap treadle_folder -DTREADLE_PYTHON=OFF
                        "-DTREADLE_FAMILIES=${TREADLE_FAMILIES}" "-DTREADLE_BACKENDS=${TREADLE_BACKENDS}"
                RESULT_VARIABLE failed)
if(failed)
  message(FATAL_ERROR "Treadle could not be built (${failed}); the cause is above. It needs Linux, bash, and access to "
                      "conda-forge and PyPI. An archive from `./dev package` needs only find_package.")
endif()
include(${PROJECT_SOURCE_DIR}/build-bootstrap/package/lib/cmake/treadle/treadleConfig.cmake)
