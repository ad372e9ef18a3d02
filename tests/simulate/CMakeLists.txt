subpix_test(simulate_tests scan_scene_test.cpp scene_test.cpp score_test.cpp)
target_compile_options(simulate_tests PRIVATE -O1)
