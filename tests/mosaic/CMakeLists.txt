find_package(TIFF REQUIRED)

subpix_test(mosaic_tests ../engine/backends.cpp)
subpix_sources(mosaic_tests .)
target_link_libraries(mosaic_tests PRIVATE subpix::io subpix_images subpix_simd TIFF::TIFF GDAL::GDAL
  ${DEFLATE_LIBRARY})
target_include_directories(mosaic_tests SYSTEM PRIVATE ${DEFLATE_HEADERS})
# The time goes into the library, not into these files.
target_compile_options(mosaic_tests PRIVATE -O0)
