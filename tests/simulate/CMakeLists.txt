subpix_test(simulate_tests scan_scene_test.cpp scene_test.cpp score_test.cpp)
