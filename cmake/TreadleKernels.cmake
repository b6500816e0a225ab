# treadle_add_kernels(TARGET FILE... [LANGUAGE NAME] [ENTRY NAME] [GROUP [KERNEL=]X[,Y[,Z]]...]
#                     [CONSTANTS NAME=VALUE...] [FORMS FILE...] [DEBUG] [RELATIVE_TO DIR])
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
#   RELATIVE_TO  kernels name the files in this folder by relative paths, so that any copy of it builds the same bytes

set(TREADLE_BACKENDS "" CACHE STRING "Back ends to compile kernels for; empty means all")

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND "${CMAKE_CURRENT_LIST_DIR}${CMAKE_BINARY_DIR}" MATCHES "[^ -~]")
  set(CMAKE_CXX_SCAN_FOR_MODULES OFF CACHE BOOL "With modules on, GCC cannot include a header whose path has an accent")
endif()

function(treadle_add_kernels target)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.kernels)
  set(includes "$<FILTER:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,EXCLUDE,^$>")
  set(definitions "$<FILTER:$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>,EXCLUDE,^$>")
  cmake_parse_arguments(PARSE_ARGV 1 given DEBUG "LANGUAGE;ENTRY;RELATIVE_TO" "GROUP;CONSTANTS;FORMS")
  list(LENGTH given_GROUP sizes)
  if(sizes GREATER 1 AND NOT given_GROUP MATCHES =)
    message(FATAL_ERROR "treadle_add_kernels: write a group's size with commas, as in GROUP 16,16")
  endif()
  list(TRANSFORM TREADLE_BACKENDS PREPEND --backend= OUTPUT_VARIABLE backends)
  list(TRANSFORM given_LANGUAGE PREPEND --language=)
  list(TRANSFORM given_ENTRY PREPEND --entry=)
  list(TRANSFORM given_GROUP PREPEND --group=)
  list(TRANSFORM given_CONSTANTS PREPEND --constant=)
  set(base ${CMAKE_CURRENT_BINARY_DIR})
  set(relative "")
  set(prefix "^$") # matches no path
  if(given_RELATIVE_TO)
    cmake_path(ABSOLUTE_PATH given_RELATIVE_TO NORMALIZE OUTPUT_VARIABLE base)
    cmake_path(APPEND base "" OUTPUT_VARIABLE prefix)
    string(REGEX QUOTE prefix ${prefix})
    string(PREPEND prefix ^)
    string(REPLACE , $<COMMA> literal ${prefix})
    set(includes "$<LIST:TRANSFORM,$<FILTER:${includes},EXCLUDE,[.]kernels$>,REPLACE,${literal},>")
    set(relative --relative)
  endif()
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
    list(APPEND forms ${form})
  endforeach()
  list(TRANSFORM forms REPLACE "${prefix}" "" OUTPUT_VARIABLE form_options)
  list(TRANSFORM form_options PREPEND --form=)
  foreach(file IN LISTS given_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    string(REGEX REPLACE "${prefix}" "" source ${file})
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
      COMMAND treadle::compiler ${source} --embed --output ${output} ${backends} ${debug} ${relative}
              ${given_LANGUAGE} ${given_ENTRY} ${given_GROUP} ${given_CONSTANTS} ${form_options}
              "$<$<BOOL:${includes}>:-I$<JOIN:${includes},;-I>>" "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
      DEPENDS ${file} ${forms} treadle::compiler
      WORKING_DIRECTORY ${base}
      DEPFILE ${output}.d
      COMMENT "Compiling the kernels of ${name}"
      COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE ${output} ${output}.cpp)
    # Nearly all of that file's time goes on one header, so a target that compiles in groups parses it once.
    set_source_files_properties(${output}.cpp PROPERTIES UNITY_GROUP kernels)
  endforeach()
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${folder}>)
  target_link_libraries(${target} PRIVATE treadle::runtime)
endfunction()
