set(TREADLE_PROGRAM_SEED 1 CACHE STRING "The seed of the differential test's first generated program")
set(TREADLE_PROGRAM_COUNT 12 CACHE STRING "How many programs the differential test generates")

add_library(treadle_test_host STATIC host/host.cpp)
treadle_source_target(treadle_test_host)

add_executable(generate_programs generator/generator.cpp generator/main.cpp)
treadle_source_target(generate_programs)

set(programs ${CMAKE_CURRENT_BINARY_DIR}/programs.cpp)
add_custom_command(
  OUTPUT ${programs}
  COMMAND generate_programs ${TREADLE_PROGRAM_SEED} ${TREADLE_PROGRAM_COUNT} ${programs}
  DEPENDS generate_programs
  COMMENT "Generating ${TREADLE_PROGRAM_COUNT} programs from seed ${TREADLE_PROGRAM_SEED}"
  VERBATIM)

treadle_test(differential DEVICE LINK treadle_test_support treadle_test_host)
target_include_directories(test_differential SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
treadle_add_kernels(test_differential ${programs})

# The parts of `./dev fuzz programs`.
add_library(treadle_test_reference STATIC EXCLUDE_FROM_ALL batch/reference.cpp)
add_executable(compare_programs EXCLUDE_FROM_ALL batch/compare.cpp)
foreach(part treadle_test_reference compare_programs)
  treadle_source_target(${part})
  target_include_directories(${part} PRIVATE ..)
endforeach()
target_link_libraries(compare_programs PRIVATE treadle::runtime)
target_compile_options(treadle_test_reference PRIVATE -Wno-unknown-pragmas)
