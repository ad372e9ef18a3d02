find_package(TIFF REQUIRED)

subpix_test(mosaic_tests ../engine/backends.cpp)
subpix_sources(mosaic_tests .)
target_link_libraries(mosaic_tests PRIVATE subpix::io subpix_images subpix_simd TIFF::TIFF)
# The time goes into the library, not into these files.
target_compile_options(mosaic_tests PRIVATE -O0)
