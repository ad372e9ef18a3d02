subpix_test(simulate_tests)
subpix_sources(simulate_tests .)
target_compile_options(simulate_tests PRIVATE -O1)
