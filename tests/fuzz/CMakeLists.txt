# libfuzzer/ builds the same targets with clang, for `make fuzz`.
find_package(TIFF 4.5 REQUIRED)

subpix_test(fuzz_replay_test annotation.cpp chunks.cpp lists.cpp ome.cpp patterns.cpp replay_test.cpp
  targets.cpp values.cpp)
target_link_libraries(fuzz_replay_test PRIVATE subpix::workflow GDAL::GDAL TIFF::TIFF)
target_compile_definitions(fuzz_replay_test PRIVATE SUBPIX_FUZZ_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs")
target_compile_options(fuzz_replay_test PRIVATE -O0)
