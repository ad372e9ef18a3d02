# Reports and previews, for the commands. The page's files become one string in the library.
set(page_files page.html page.css common.js charts.js layers.js legends.js viewer.js page.js)
list(TRANSFORM page_files PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/page/)
add_custom_command(OUTPUT page_source.inc
  COMMAND ${CMAKE_COMMAND} "-DFILES=${page_files}" -DOUTPUT=page_source.inc -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${page_files} embed.cmake
  VERBATIM)

add_library(subpix_report STATIC
  codec.cpp
  comparison.cpp
  disparity_figures.cpp
  field_figures.cpp
  files.cpp
  page.cpp
  page_data.cpp
  page_source.cpp
  page_source.inc
  palette.cpp
  preview.cpp
  sampler.cpp
  scan_figures.cpp
  statistics.cpp
)
target_include_directories(subpix_report PUBLIC ${PROJECT_SOURCE_DIR}/src PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(subpix_report PUBLIC subpix::io
  PRIVATE GDAL::GDAL TBB::tbb fmt::fmt hwy::hwy nlohmann_json::nlohmann_json)
set_target_properties(subpix_report PROPERTIES POSITION_INDEPENDENT_CODE ON)
# Only the sampler is hot.
target_compile_options(subpix_report PRIVATE $<$<CONFIG:Release>:-O1> $<$<CONFIG:Debug>:-O0>)
set_source_files_properties(sampler.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
