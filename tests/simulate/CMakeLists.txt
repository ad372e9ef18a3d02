subpix_test(simulate_tests scene_test.cpp score_test.cpp)
