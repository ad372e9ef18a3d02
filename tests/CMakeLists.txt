find_package(GTest REQUIRED)
include(GoogleTest)

# subpix_test(NAME SOURCES...) makes a GoogleTest program that also sees the library's own headers.
function(subpix_test name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE subpix::subpix GTest::gmock GTest::gtest_main fmt::fmt)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()

add_subdirectory(engine)
add_subdirectory(io)
add_subdirectory(simulate)
add_subdirectory(cli)
