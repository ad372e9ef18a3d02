find_package(benchmark REQUIRED)

add_executable(subpix_bench
  cpu_limits.cpp dense_bench.cpp lapped_bench.cpp mosaic_bench.cpp offsets_bench.cpp resample_bench.cpp
  stitch_bench.cpp)
target_include_directories(subpix_bench PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(subpix_bench PRIVATE subpix::io subpix_images subpix_simd benchmark::benchmark_main TBB::tbb)
if(SUBPIX_HAS_CUDA)
  target_sources(subpix_bench PRIVATE gpu_limits.cu)
endif()
