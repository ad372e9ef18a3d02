find_package(GTest REQUIRED)
include(GoogleTest)

# subpix_test(NAME SOURCES...) makes a GoogleTest program that also sees the library's own headers.
function(subpix_test name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE subpix::subpix GTest::gmock GTest::gtest_main fmt::fmt)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()

# GDAL cannot write HDF5.
add_library(subpix_hdf5 INTERFACE)
target_include_directories(subpix_hdf5 SYSTEM INTERFACE ${HDF5_HEADERS})
target_link_libraries(subpix_hdf5 INTERFACE ${HDF5_LIBRARY})

add_subdirectory(engine)
add_subdirectory(faults)
add_subdirectory(field)
add_subdirectory(fuzz)
add_subdirectory(gpu)
add_subdirectory(io)
add_subdirectory(mosaic)
add_subdirectory(report)
add_subdirectory(scan)
add_subdirectory(simulate)
add_subdirectory(workflow)
add_subdirectory(cli)
