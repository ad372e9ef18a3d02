find_package(TIFF 4.5 REQUIRED)

subpix_test(scan_files_test ../io/files.cpp)
subpix_sources(scan_files_test .)
target_link_libraries(scan_files_test PRIVATE subpix::workflow GDAL::GDAL TIFF::TIFF)
target_compile_definitions(scan_files_test PRIVATE SUBPIX_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
target_compile_options(scan_files_test PRIVATE -O0)
