# A project of its own, built against an installed subpix:
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=<install prefix>
#   cmake --build build/examples
cmake_minimum_required(VERSION 3.25)
project(subpix_examples LANGUAGES CXX)

find_package(subpix 0.1 REQUIRED)

foreach(name correlate_tiles measure_arrays sample_points stereo_pair)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE subpix::subpix)
endforeach()

foreach(name align_pair stitch_scan)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE subpix::io)
endforeach()

add_executable(measure_files measure_files.cpp)
target_link_libraries(measure_files PRIVATE subpix::workflow)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  # CMake 3.25.1 does not know nvcc's flag for C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  add_executable(rotate_on_gpu rotate_on_gpu.cu)
  target_link_libraries(rotate_on_gpu PRIVATE subpix::subpix)
endif()

enable_testing()
add_test(NAME sample_points COMMAND sample_points)
if(TARGET rotate_on_gpu)
  add_test(NAME rotate_on_gpu COMMAND rotate_on_gpu)
  set_tests_properties(rotate_on_gpu PROPERTIES SKIP_REGULAR_EXPRESSION "no GPU")
endif()
add_test(NAME correlate_tiles COMMAND correlate_tiles)
set_tests_properties(correlate_tiles PROPERTIES PASS_REGULAR_EXPRESSION "moved 2 down, 11 across")
add_test(NAME measure_arrays COMMAND measure_arrays)
set_tests_properties(measure_arrays PROPERTIES PASS_REGULAR_EXPRESSION "moved 2\\.25 down, -1\\.60 across")
add_test(NAME stereo_pair COMMAND stereo_pair)
set_tests_properties(stereo_pair PROPERTIES PASS_REGULAR_EXPRESSION "disparity of 7\\.3 px")

find_program(SUBPIX subpix REQUIRED)
add_test(NAME make_pair COMMAND ${SUBPIX} simulate a.tif b.tif --size 512 --shift 3.3,-2.7 --overwrite)
add_test(NAME measure_files COMMAND measure_files a.tif b.tif field.tif)
set_tests_properties(make_pair PROPERTIES FIXTURES_SETUP pair)
set_tests_properties(measure_files PROPERTIES
  FIXTURES_REQUIRED pair PASS_REGULAR_EXPRESSION "moved 3\\.30 down, -2\\.70 across")
add_test(NAME align_pair COMMAND align_pair a.tif b.tif aligned.tif)
set_tests_properties(align_pair PROPERTIES FIXTURES_REQUIRED pair PASS_REGULAR_EXPRESSION "from 0\\.[12] to 0\\.9")

add_test(NAME make_scan COMMAND ${SUBPIX} simulate scan --tiles 2x3 --size 384 --overwrite)
add_test(NAME stitch_scan COMMAND stitch_scan scan/tiles.csv mosaic.ome.tif)
set_tests_properties(make_scan PROPERTIES FIXTURES_SETUP scan)
set_tests_properties(stitch_scan PROPERTIES FIXTURES_REQUIRED scan PASS_REGULAR_EXPRESSION "7 of 7 seams")
