cmake_minimum_required(VERSION 3.25)
project(subpix VERSION 0.1.0 DESCRIPTION "Sub-pixel displacement between images" LANGUAGES CXX)

option(SUBPIX_CUDA "Build the CUDA back end if nvcc is found" ON)
option(SUBPIX_TESTS "Build the tests" OFF)
option(SUBPIX_BENCHMARKS "Build the benchmarks" OFF)
option(SUBPIX_WERROR "Treat warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)

find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(TBB REQUIRED)

add_subdirectory(src)
add_subdirectory(src/io)
add_subdirectory(cli)

if(SUBPIX_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SUBPIX_BENCHMARKS)
  add_subdirectory(bench)
endif()
