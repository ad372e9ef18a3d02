find_package(nlohmann_json 3.9 REQUIRED)
find_package(pugixml REQUIRED)
# Debian 12's libdeflate has no CMake package.
find_path(DEFLATE_HEADERS libdeflate.h REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)

target_sources(subpix_io PRIVATE
  deflate.cpp
  metadata.cpp
  mosaic_file.cpp
  ome_tiff.cpp
  ome_zarr.cpp
  output_file.cpp
  tiff_directories.cpp
)
target_include_directories(subpix_io SYSTEM PRIVATE ${DEFLATE_HEADERS})
target_link_libraries(subpix_io PRIVATE ${DEFLATE_LIBRARY} nlohmann_json::nlohmann_json pugixml::pugixml)
