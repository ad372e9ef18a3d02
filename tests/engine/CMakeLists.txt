subpix_test(engine_tests
  backends.cpp
  coregister_test.cpp
  dsp_test.cpp
  lapped/correct_test.cpp
  lapped/disparity_test.cpp
  lapped/transform_test.cpp
  memory_test.cpp
  offsets/accuracy_test.cpp
  offsets/coherent_test.cpp
  offsets/defaults_test.cpp
  offsets/failure_test.cpp
  offsets/hard_motion_test.cpp
  offsets/kernels_test.cpp
  offsets/neighbours_test.cpp
  offsets/parts_test.cpp
  offsets/plan_test.cpp
  offsets/prefilter_test.cpp
  offsets/stages.cpp
  offsets/support_test.cpp
  offsets/twin.cpp
  properties_test.cpp
  resample/arrays_test.cpp
  resample/carrier_test.cpp
  resample/kernels_test.cpp
  resample/plan_test.cpp
  resample/weights_test.cpp
  stitch/layouts_test.cpp
  stitch/phase_correlation_test.cpp
  stitch/plan_test.cpp
  stitch/specimens_test.cpp
)
target_link_libraries(engine_tests PRIVATE subpix_images subpix_simd TBB::tbb)
target_compile_definitions(engine_tests PRIVATE SUBPIX_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
target_compile_options(engine_tests PRIVATE $<$<CONFIG:Release>:-O1>)

if(SUBPIX_HAS_CUDA)
  add_executable(crowded_gpu_test crowded_gpu_test.cpp)
  target_link_libraries(crowded_gpu_test PRIVATE subpix_images GTest::gmock GTest::gtest_main)
  target_compile_options(crowded_gpu_test PRIVATE -O1)
  gtest_discover_tests(crowded_gpu_test DISCOVERY_MODE PRE_TEST PROPERTIES RUN_SERIAL ON)
endif()
