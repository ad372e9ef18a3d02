# A libFuzzer program for each folder of ../inputs. Only the parsers are compiled here, with clang and the
# sanitizers. Their symbols take the place of those in the release build, which gives all the rest.
cmake_minimum_required(VERSION 3.25)
project(subpix_fuzz LANGUAGES CXX)

cmake_path(SET root NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
set(release ${root}/build/release)
set(CMAKE_CXX_STANDARD 20)
include(${root}/cmake/Dependencies.cmake)

set(parsers
  src/workflow/schema/builder.cpp
  src/workflow/schema/camera_options.cpp
  src/workflow/schema/nearest_word.cpp
  src/workflow/schema/offsets_options.cpp
  src/workflow/schema/resample_options.cpp
  src/workflow/schema/schema.cpp
  src/workflow/schema/shared_options.cpp
  src/workflow/schema/stitch_options.cpp
  src/workflow/schema/values.cpp
  src/io/cameras/calibration_file.cpp
  src/io/formats/classic_netcdf.cpp
  src/io/metadata/dates.cpp
  src/io/field/field_format.cpp
  src/io/formats/gamma.cpp
  src/io/formats/sentinel1_annotation.cpp
  src/io/metadata/rig_file.cpp
  src/io/raster/chunks/chunk_decoder.cpp
  src/io/scan/layouts/csv_layout.cpp
  src/io/formats/tiff_description.cpp
  src/io/scan/display_table.cpp
  src/io/scan/length_units.cpp
  src/io/scan/ome_xml.cpp
  src/io/scan/layouts/pattern_layout.cpp
  src/io/scan/positions/position_reader.cpp
  src/io/text_file.cpp
  src/io/scan/layouts/text_layouts.cpp
  src/io/scan/tile_files.cpp
)
list(TRANSFORM parsers PREPEND ${root}/)
file(GLOB names RELATIVE ${root}/tests/fuzz/inputs CONFIGURE_DEPENDS ${root}/tests/fuzz/inputs/*)
list(TRANSFORM names REPLACE ".+" "../\\0.cpp" OUTPUT_VARIABLE targets)

set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
add_library(parsers OBJECT ${parsers} ${targets} ../targets.cpp)
target_include_directories(parsers PUBLIC ${root}/include ${root}/src ${root}/tests)
target_include_directories(parsers SYSTEM PRIVATE ${DEFLATE_HEADERS} ${ZSTD_HEADERS})
target_compile_options(parsers PRIVATE -O1 -gline-tables-only -fsanitize=fuzzer-no-link ${sanitizers})
target_compile_definitions(parsers PRIVATE _GLIBCXX_ASSERTIONS)
target_link_libraries(parsers PUBLIC
  ${release}/lib/libsubpix_workflow.so ${release}/lib/libsubpix_io.so ${release}/lib/libsubpix.so
  GDAL::GDAL hwy::hwy TBB::tbb TIFF::TIFF fmt::fmt nlohmann_json::nlohmann_json pugixml::pugixml
  yaml-cpp::yaml-cpp ${DEFLATE_LIBRARY} ${ZSTD_LIBRARY})

foreach(name ${names})
  add_executable(${name} main.cpp)
  target_compile_definitions(${name} PRIVATE SUBPIX_FUZZ_TARGET="${name}")
  target_link_libraries(${name} PRIVATE parsers)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer ${sanitizers})
endforeach()
