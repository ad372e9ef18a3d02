find_package(benchmark REQUIRED)

add_executable(subpix_bench lapped_bench.cpp mosaic_bench.cpp offsets_bench.cpp resample_bench.cpp stitch_bench.cpp)
target_link_libraries(subpix_bench PRIVATE subpix::io subpix_images benchmark::benchmark_main TBB::tbb)
