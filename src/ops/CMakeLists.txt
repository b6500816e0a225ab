treadle_library(ops .)
file(GLOB kernels CONFIGURE_DEPENDS */kernels/*.cpp)
treadle_add_kernels(treadle_ops ${kernels})

# What programs link: the runtime and the library.
add_library(treadle_all INTERFACE)
add_library(treadle::treadle ALIAS treadle_all)
target_link_libraries(treadle_all INTERFACE treadle_ops treadle::runtime)
