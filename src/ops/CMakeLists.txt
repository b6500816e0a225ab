set(folders .)
set(patterns */kernels/*.cpp)
if(TREADLE_FAMILIES)
  set(folders common ${TREADLE_FAMILIES})
  list(TRANSFORM folders APPEND /kernels/*.cpp OUTPUT_VARIABLE patterns)
endif()
treadle_library(ops PUBLIC ${folders})
treadle_precompile(treadle_ops <treadle/device.hpp>)
target_compile_definitions(treadle_ops PRIVATE TREADLE_RUNTIME_ONLY)
# Kernel files include their family's headers by the same paths as its host code.
file(GLOB kernels CONFIGURE_DEPENDS ${patterns})
treadle_add_kernels(treadle_ops ${kernels})

# What programs link: the runtime and the library.
add_library(treadle_all INTERFACE)
add_library(treadle::treadle ALIAS treadle_all)
target_link_libraries(treadle_all INTERFACE treadle_ops treadle::runtime)
