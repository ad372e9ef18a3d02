target_sources(subpix_io PRIVATE
  array_scan.cpp
  csv_layout.cpp
  file_pattern.cpp
  imagej.cpp
  length_units.cpp
  masked_tile.cpp
  ome_layout.cpp
  ome_xml.cpp
  page.cpp
  pattern_layout.cpp
  position_reader.cpp
  position_scale.cpp
  position_writers.cpp
  profile_file.cpp
  scan_files.cpp
  stack_pages.cpp
  text_file.cpp
  text_layouts.cpp
  tiff_file.cpp
  tile_contents.cpp
  tile_files.cpp
  tile_set.cpp
)
target_link_libraries(subpix_io PRIVATE TIFF::TIFF nlohmann_json::nlohmann_json pugixml::pugixml)
