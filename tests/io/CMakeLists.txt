subpix_test(io_test
  bad_input_test.cpp
  caching_test.cpp
  colour_test.cpp
  field_file_test.cpp
  files.cpp
  flat_files_test.cpp
  formats_test.cpp
  gamma_test.cpp
  georeference_test.cpp
  hdf5_test.cpp
  offset_sources_test.cpp
  real_files_test.cpp
  snap_test.cpp
)
target_link_libraries(io_test PRIVATE subpix::io GDAL::GDAL subpix_hdf5)
target_compile_definitions(io_test PRIVATE SUBPIX_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
target_compile_options(io_test PRIVATE -O0)
