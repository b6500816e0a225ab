# treadle_add_kernels(TARGET FILE... [LANGUAGE NAME] [ENTRY NAME] [GROUP [KERNEL=]X[,Y[,Z]]...]
#                     [CONSTANTS NAME=VALUE...] [FORMS FILE...] [DEBUG])
#
# Compiles each kernel file with TARGET's include paths and definitions, embeds the result in TARGET, and generates
# NAME.treadle.hpp with a typed handle for each kernel. TREADLE_BACKENDS limits the back ends compiled for.
#
#   LANGUAGE   the files' language, where their extension and content do not show it
#   ENTRY      the one kernel to compile
#   GROUP      the workgroup's size, for kernels that declare none
#   CONSTANTS  specialisation constants, by name or by id
#   FORMS      the same kernels as PTX, cubins or WGSL, which their own back end runs in place of generated code
#   DEBUG      the CPU runs a debug build, which a debugger can step through and which is checked for races

set(TREADLE_BACKENDS "" CACHE STRING "Back ends to compile kernels for; empty means all")

function(treadle_add_kernels target)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.kernels)
  set(includes "$<FILTER:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,EXCLUDE,^$>")
  set(definitions "$<FILTER:$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>,EXCLUDE,^$>")
  cmake_parse_arguments(PARSE_ARGV 1 given DEBUG "LANGUAGE;ENTRY" "GROUP;CONSTANTS;FORMS")
  list(LENGTH given_GROUP sizes)
  if(sizes GREATER 1 AND NOT given_GROUP MATCHES =)
    message(FATAL_ERROR "treadle_add_kernels: write a group's size with commas, as in GROUP 16,16")
  endif()
  list(TRANSFORM TREADLE_BACKENDS PREPEND --backend= OUTPUT_VARIABLE backends)
  list(TRANSFORM given_LANGUAGE PREPEND --language=)
  list(TRANSFORM given_ENTRY PREPEND --entry=)
  list(TRANSFORM given_GROUP PREPEND --group=)
  list(TRANSFORM given_CONSTANTS PREPEND --constant=)
  set(debug "")
  if(given_DEBUG)
    set(debug --debug)
  endif()
  if(CMAKE_CROSSCOMPILING)
    string(TOLOWER --processor=${CMAKE_SYSTEM_PROCESSOR} processor)
    string(REPLACE amd64 x86_64 processor ${processor})
    list(APPEND backends ${processor})
  endif()
  set(forms "")
  foreach(form IN LISTS given_FORMS)
    cmake_path(ABSOLUTE_PATH form NORMALIZE)
    list(APPEND forms --form=${form})
  endforeach()
  foreach(file IN LISTS given_UNPARSED_ARGUMENTS)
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
      COMMAND treadle::compiler ${file} --embed --output ${output} ${backends} ${debug}
              ${given_LANGUAGE} ${given_ENTRY} ${given_GROUP} ${given_CONSTANTS} ${forms}
              "$<$<BOOL:${includes}>:-I$<JOIN:${includes},;-I>>" "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
      DEPENDS ${file} ${given_FORMS} treadle::compiler
      DEPFILE ${output}.d
      COMMENT "Compiling the kernels of ${name}"
      COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE ${output} ${output}.cpp)
  endforeach()
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${folder}>)
  target_link_libraries(${target} PRIVATE treadle::runtime)
endfunction()
