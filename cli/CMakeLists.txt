find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

add_executable(subpix_cli
  compare.cpp
  coregister.cpp
  correct.cpp
  devices.cpp
  disparity.cpp
  disparity_summary.cpp
  files.cpp
  layout_flags.cpp
  main.cpp
  mosaic_flags.cpp
  motion_flags.cpp
  motion_summary.cpp
  offsets.cpp
  offsets_flags.cpp
  offsets_summary.cpp
  parser.cpp
  picture.cpp
  progress.cpp
  resample.cpp
  resample_flags.cpp
  resample_summary.cpp
  shot_files.cpp
  simulate.cpp
  simulate_pair.cpp
  simulate_scan.cpp
  simulate_staging.cpp
  stitch.cpp
  stitch_files.cpp
  stitch_summary.cpp
  summary.cpp
  values.cpp
)
target_link_libraries(subpix_cli PRIVATE subpix::subpix subpix::io CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json
  TBB::tbb)
set_target_properties(subpix_cli PROPERTIES OUTPUT_NAME subpix)
# Nothing here is hot, and CLI11 and the JSON library take twice as long to compile at -O3.
target_compile_options(subpix_cli PRIVATE $<$<CONFIG:Release>:-O1>)
