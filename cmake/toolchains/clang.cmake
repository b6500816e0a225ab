# What the toolchains share: Clang and LLD, over the target's libstdc++ and libraries in TREADLE_TARGET_PREFIX.
# Each sets `triple` first.

if(NOT IS_DIRECTORY "${TREADLE_TARGET_PREFIX}/lib/gcc/${triple}")
  message(FATAL_ERROR "Set TREADLE_TARGET_PREFIX to a folder with lib/gcc/${triple} in it")
endif()
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TREADLE_TARGET_PREFIX)
list(PREPEND CMAKE_PREFIX_PATH ${TREADLE_TARGET_PREFIX})

set(CMAKE_C_COMPILER clang)
set(CMAKE_CXX_COMPILER clang++)
set(CMAKE_C_COMPILER_TARGET ${triple})
set(CMAKE_CXX_COMPILER_TARGET ${triple})
set(CMAKE_LINKER_TYPE LLD)
