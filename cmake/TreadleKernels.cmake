# treadle_add_kernels(TARGET FILE...)
#
# Compiles each kernel file with TARGET's include paths and definitions, embeds the result in TARGET, and generates
# NAME.treadle.hpp with a typed handle for each kernel. TREADLE_BACKENDS limits the back ends compiled for.

set(TREADLE_BACKENDS "" CACHE STRING "Back ends to compile kernels for; empty means all")

function(treadle_add_kernels target)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.kernels)
  set(includes "$<FILTER:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,EXCLUDE,^$>")
  set(definitions "$<FILTER:$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>,EXCLUDE,^$>")
  list(TRANSFORM TREADLE_BACKENDS PREPEND --backend= OUTPUT_VARIABLE backends)
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    cmake_path(GET file STEM LAST_ONLY name)
    get_property(names TARGET ${target} PROPERTY TREADLE_KERNEL_FILES)
    if(name IN_LIST names)
      message(FATAL_ERROR "treadle_add_kernels: two kernel files of ${target} would both generate ${name}.treadle.hpp")
    endif()
    set_property(TARGET ${target} APPEND PROPERTY TREADLE_KERNEL_FILES ${name})
    set(output ${folder}/${name}.treadle)
    add_custom_command(
      OUTPUT ${output} ${output}.cpp
      BYPRODUCTS ${output}.hpp
      COMMAND treadle::embed ${file} --output ${output} ${backends}
              "$<$<BOOL:${includes}>:-I$<JOIN:${includes},;-I>>" "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
      DEPENDS ${file} treadle::embed
      DEPFILE ${output}.d
      COMMENT "Compiling the kernels of ${name}"
      COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE ${output} ${output}.cpp)
  endforeach()
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${folder}>)
  target_link_libraries(${target} PRIVATE treadle::runtime)
endfunction()
