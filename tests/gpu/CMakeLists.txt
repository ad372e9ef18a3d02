# These tests take all of the GPU's memory, so they are a program of their own, which runs alone.
if(SUBPIX_HAS_CUDA)
  add_executable(crowded_gpu_test crowded_gpu_test.cpp)
  target_link_libraries(crowded_gpu_test PRIVATE subpix_images GTest::gmock GTest::gtest_main)
  target_compile_options(crowded_gpu_test PRIVATE -O0)
  gtest_discover_tests(crowded_gpu_test DISCOVERY_MODE PRE_TEST PROPERTIES RUN_SERIAL ON)
endif()
