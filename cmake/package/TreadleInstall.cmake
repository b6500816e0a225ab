# treadle_install(TARGET...)
#
# Installs programs in bin/, and in lib/ all that Treadle and the C++ compiler add to them. The installed folder can be
# moved to any machine whose glibc is new enough.

function(treadle_install)
  get_target_property(home treadle::runtime TREADLE_HOME)
  set_property(TARGET ${ARGN} APPEND PROPERTY INSTALL_RPATH $ORIGIN/../lib $ORIGIN/../lib/treadle)
  install(TARGETS ${ARGN} RUNTIME_DEPENDENCY_SET treadle_${ARGV0} RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
  install(RUNTIME_DEPENDENCY_SET treadle_${ARGV0} DESTINATION lib PRE_INCLUDE_REGEXES ^libtreadle_ PRE_EXCLUDE_REGEXES .)
  install(DIRECTORY ${home}lib/treadle DESTINATION lib USE_SOURCE_PERMISSIONS PATTERN libstdc++.* EXCLUDE
                                                                              PATTERN libgcc_s.* EXCLUDE)
  install(DIRECTORY ${home}share/licenses/treadle DESTINATION share/licenses)
  # The program's compiler may be newer than Treadle's.
  foreach(name libstdc++.so.6 libgcc_s.so.1)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${name} OUTPUT_VARIABLE library
                    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    file(REAL_PATH ${library} library)
    install(PROGRAMS ${library} DESTINATION lib/treadle RENAME ${name})
  endforeach()
endfunction()
