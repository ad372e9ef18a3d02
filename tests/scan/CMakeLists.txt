find_package(TIFF 4.5 REQUIRED)

subpix_test(scan_files_test
  ../../cli/layout_flags.cpp
  ../../cli/values.cpp
  ../io/files.cpp
  lists_test.cpp
  ome_test.cpp
  patterns_test.cpp
  positions_test.cpp
  scans.cpp
  tiles_test.cpp
)
target_include_directories(scan_files_test PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(scan_files_test PRIVATE subpix::io GDAL::GDAL TIFF::TIFF)
target_compile_definitions(scan_files_test PRIVATE SUBPIX_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
target_compile_options(scan_files_test PRIVATE -O0)
