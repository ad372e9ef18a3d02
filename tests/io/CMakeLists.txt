find_package(TIFF REQUIRED)

subpix_test(io_test)
subpix_sources(io_test .)
target_link_libraries(io_test PRIVATE subpix::io GDAL::GDAL TIFF::TIFF subpix_hdf5)
target_compile_definitions(io_test PRIVATE SUBPIX_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
target_compile_options(io_test PRIVATE -O0)
