# Windows on x86-64, with MinGW-w64. TREADLE_TARGET_PREFIX is the Library folder of environments/windows.yml.

set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(triple x86_64-w64-mingw32)
include(${CMAKE_CURRENT_LIST_DIR}/clang.cmake)

set(CMAKE_SYSROOT ${TREADLE_TARGET_PREFIX}/${triple}/sysroot/usr)
# Clang does not look for MinGW's libstdc++ outside the sysroot.
file(GLOB gcc ${TREADLE_TARGET_PREFIX}/lib/gcc/${triple}/*)
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES ${gcc}/include/c++ ${gcc}/include/c++/${triple})
# As that libstdc++ was built, or std::call_once and std::promise do not link.
set(CMAKE_CXX_FLAGS_INIT -femulated-tls)
# Clang leaves this off for MinGW, and libstdc++ then has no std::generator.
string(APPEND CMAKE_CXX_FLAGS_INIT " -fsized-deallocation")
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-B\"${gcc}\" -L\"${gcc}\" -pthread")
endforeach()
set(CMAKE_RC_COMPILER llvm-windres)
set(CMAKE_RC_FLAGS_INIT "-I \"${CMAKE_SYSROOT}/include\"")
set(CMAKE_CROSSCOMPILING_EMULATOR wine)
