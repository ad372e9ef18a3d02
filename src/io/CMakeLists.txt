# Files: rasters in, fields out. GDAL stays out of the public headers.
add_library(subpix_io SHARED
  alpha.cpp
  array_source.cpp
  aux_file.cpp
  band_decoder.cpp
  band_store.cpp
  blank_image.cpp
  chunk_cache.cpp
  classic_netcdf.cpp
  complex_source.cpp
  container.cpp
  dates.cpp
  decoded_source.cpp
  decoder_limit.cpp
  direct_source.cpp
  field_format.cpp
  field_reader.cpp
  field_writer.cpp
  file_layout.cpp
  flat_header.cpp
  gamma.cpp
  gamma_par.cpp
  gdal_support.cpp
  georeference.cpp
  ground.cpp
  headerless.cpp
  image_file.cpp
  journal_file.cpp
  metadata.cpp
  missing_driver.cpp
  motion_file.cpp
  move_into_place.cpp
  nisar.cpp
  numbers.cpp
  offset_sources.cpp
  orientation.cpp
  output_file.cpp
  output_names.cpp
  raster.cpp
  rig_file.cpp
  run_manifest.cpp
  saved_result.cpp
  sidecar.cpp
  snap.cpp
  staged_file.cpp
  work_folder.cpp
)
add_library(subpix::io ALIAS subpix_io)
target_include_directories(subpix_io PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(subpix_io PUBLIC subpix::subpix PRIVATE Eigen3::Eigen GDAL::GDAL fmt::fmt TBB::tbb ${CMAKE_DL_LIBS})
set_target_properties(subpix_io PROPERTIES EXPORT_NAME io)

add_subdirectory(mosaic)
add_subdirectory(scan)
