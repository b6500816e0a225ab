# What is built for the packages. scripts/package/ puts it together with what it needs from the build environment.

# A build folder and a package have the same layout, so these files are linked once for both. lib/treadle/ holds others'
# libraries, where they are not on the search path of a program that links Treadle's.
set_target_properties(treadle_runtime treadle_ops PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/treadle")
set_target_properties(treadle_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../lib;$ORIGIN/../lib/treadle")
set_target_properties(treadle-compiler PROPERTIES INSTALL_RPATH $ORIGIN/../libexec/treadle/llvm/lib)
set_target_properties(treadle_runtime treadle_ops treadle_cli treadle-compiler
                      PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)

string(TOLOWER treadle-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR} name)
set(folder ${PROJECT_BINARY_DIR}/package)
set(packages ${PROJECT_BINARY_DIR}/packages)
set(python ${PROJECT_BINARY_DIR}/libexec/treadle/llvm/bin/python -B -E)
file(GLOB scripts CONFIGURE_DEPENDS scripts/package/*.py)
file(GLOB_RECURSE texts CONFIGURE_DEPENDS cmake/package/* cmake/Treadle*.cmake include/*)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(treadleConfigVersion.cmake COMPATIBILITY SameMinorVersion)

# The folder that both packages are made from.
add_custom_command(
  OUTPUT package.stamp
  COMMAND ${python} ${PROJECT_SOURCE_DIR}/scripts/package/gather.py ${PROJECT_BINARY_DIR} ${folder}
  COMMAND ${CMAKE_COMMAND} -E touch package.stamp
  DEPENDS treadle_runtime treadle_ops treadle_jit treadle_cli treadle-compiler ${scripts} ${texts}
  COMMENT "Gathering the package" VERBATIM)
add_custom_target(treadle_folder DEPENDS package.stamp)

file(MAKE_DIRECTORY ${packages})
add_custom_command(
  OUTPUT ${packages}/${name}.tar.zst
  COMMAND tar --create --file ${packages}/${name}.tar.zst --use-compress-program "zstd -3 -T0" --sort=name --owner=0
          --group=0 --transform s/^package/${name}/ package
  DEPENDS treadle_folder package.stamp VERBATIM)
add_custom_target(treadle_archive DEPENDS ${packages}/${name}.tar.zst)

if(NOT TARGET treadle_python)
  return()
endif()

# The wheel's extension holds the runtime, the library and a libstdc++ of its own, and exports none of them: by the time
# it is imported, NumPy has loaded the machine's libstdc++, which may be older. Naming libgcc does the same for that.
find_package(TBB REQUIRED)
set(parts treadle_python treadle_runtime treadle_ops treadle_jit)
list(TRANSFORM parts REPLACE .+ $<TARGET_OBJECTS:\\0>)
add_library(treadle_extension MODULE EXCLUDE_FROM_ALL ${parts})
file(CONFIGURE OUTPUT extension.map CONTENT "{ global: PyInit__treadle; local: *; };\n")
target_link_libraries(treadle_extension PRIVATE nanobind-static-abi3 treadle_bundle TBB::tbb gcc)
target_link_options(treadle_extension PRIVATE -static-libstdc++ LINKER:--version-script=extension.map)
set_target_properties(treadle_extension PROPERTIES LINKER_LANGUAGE CXX LIBRARY_OUTPUT_DIRECTORY extension
                                                   BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/lib/treadle)
treadle_hide_folders(nanobind-static-abi3)

# The build environment's glibc is 2.34.
set(wheel ${packages}/treadle-${PROJECT_VERSION}-cp312-abi3-manylinux_2_34_${CMAKE_SYSTEM_PROCESSOR}.whl)
file(GLOB modules CONFIGURE_DEPENDS python/treadle/*.py)
add_custom_command(
  OUTPUT ${wheel}
  COMMAND ${python} ${PROJECT_SOURCE_DIR}/scripts/package/write_wheel.py ${PROJECT_BINARY_DIR} ${folder}
          $<TARGET_FILE:treadle_extension> ${wheel}
  DEPENDS treadle_folder package.stamp treadle_extension treadle_python ${modules} pyproject.toml README.md
  COMMENT "Writing the wheel" VERBATIM)
add_custom_target(treadle_wheel DEPENDS ${wheel})
