find_package(benchmark REQUIRED)

add_executable(subpix_bench offsets_bench.cpp resample_bench.cpp)
target_link_libraries(subpix_bench PRIVATE subpix_images benchmark::benchmark_main)
