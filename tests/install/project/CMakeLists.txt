# A user's project. It takes Treadle from the repository URL if that is set, and else from an archive.
cmake_minimum_required(VERSION 4.4)
project(app CXX)

if(URL)
  include(FetchContent)
  FetchContent_Declare(treadle GIT_REPOSITORY ${URL} GIT_TAG main)
  FetchContent_MakeAvailable(treadle)
else()
  find_package(treadle 0.1 REQUIRED)
endif()

add_executable(app main.cpp)
treadle_add_kernels(app scale.cpp)
target_link_libraries(app PRIVATE treadle::treadle treadle::compile)
treadle_install(app)
