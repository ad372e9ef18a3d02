subpix_test(report_tests drawing_test.cpp)
target_link_libraries(report_tests PRIVATE subpix_report)
target_compile_options(report_tests PRIVATE -O1)
