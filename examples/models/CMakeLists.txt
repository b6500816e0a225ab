find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc i18n)
find_package(libjpeg-turbo REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(models_support STATIC ${sources})
treadle_compile_by_folder(models_support)
target_link_libraries(models_support PUBLIC treadle::treadle nlohmann_json::nlohmann_json
                      PRIVATE CLI11::CLI11 CURL::libcurl ICU::uc ICU::i18n libjpeg-turbo::turbojpeg PNG::PNG)
# Reading a command line takes no time, and optimising the code that does it takes a lot.
set_source_files_properties(support/program.cpp PROPERTIES COMPILE_OPTIONS -O0)

foreach(program embed generate classify)
  add_executable(${program} ${program}.cpp)
  target_compile_options(${program} PRIVATE -O1)
  target_link_libraries(${program} PRIVATE models_support)
endforeach()
