# Files: rasters in, fields out. GDAL stays out of the public headers.
add_library(subpix_io SHARED)
add_library(subpix::io ALIAS subpix_io)
subpix_sources(subpix_io .)
target_include_directories(subpix_io PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(subpix_io SYSTEM PRIVATE ${DEFLATE_HEADERS} ${HDF5_HEADERS} ${ZSTD_HEADERS})
target_link_libraries(subpix_io PUBLIC subpix::subpix
  PRIVATE Eigen3::Eigen GDAL::GDAL TBB::tbb TIFF::TIFF fmt::fmt nlohmann_json::nlohmann_json pugixml::pugixml
          yaml-cpp::yaml-cpp ${DEFLATE_LIBRARY} ${HDF5_LIBRARY} ${ZSTD_LIBRARY} ${CMAKE_DL_LIBS})
set_target_properties(subpix_io PROPERTIES EXPORT_NAME io)
# These folders loop over pixels or windows. The others read and write headers, and wait for the disk.
subpix_optimise_only(subpix_io raster/chunks raster/pixels mosaic field)
