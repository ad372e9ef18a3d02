target_sources(subpix_io PRIVATE
  deflate.cpp
  formats.cpp
  metadata.cpp
  mosaic_file.cpp
  ome_tiff.cpp
  ome_zarr.cpp
  stored_type.cpp
  tiff_directories.cpp
)
target_include_directories(subpix_io SYSTEM PRIVATE ${DEFLATE_HEADERS})
target_link_libraries(subpix_io PRIVATE ${DEFLATE_LIBRARY} nlohmann_json::nlohmann_json pugixml::pugixml)
