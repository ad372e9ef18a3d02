subpix_test(engine_tests
  backends.cpp
  dsp_test.cpp
  offsets/accuracy_test.cpp
  offsets/failure_test.cpp
  offsets/kernels_test.cpp
  offsets/neighbours_test.cpp
  offsets/plan_test.cpp
  offsets/stages.cpp
  offsets/twin.cpp
)
target_link_libraries(engine_tests PRIVATE subpix_images subpix_simd TBB::tbb)
target_compile_options(engine_tests PRIVATE $<$<CONFIG:Release>:-O1>)
