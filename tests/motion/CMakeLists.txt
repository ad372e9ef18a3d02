subpix_test(motion_tests motion_test.cpp)
target_link_libraries(motion_tests PRIVATE subpix::io)
target_compile_options(motion_tests PRIVATE -O0)
