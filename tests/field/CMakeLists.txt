subpix_test(field_tests)
subpix_sources(field_tests .)
target_link_libraries(field_tests PRIVATE subpix::io)
target_compile_options(field_tests PRIVATE -O0)
