# The commands, which the Python package runs too.
add_library(subpix_commands STATIC
  command.cpp
  compare.cpp
  coregister.cpp
  correct.cpp
  correct_summary.cpp
  devices.cpp
  disparity.cpp
  disparity_summary.cpp
  figures.cpp
  files.cpp
  flags.cpp
  layout_flags.cpp
  mosaic_flags.cpp
  motion_flags.cpp
  motion_summary.cpp
  offsets.cpp
  offsets_flags.cpp
  offsets_summary.cpp
  picture.cpp
  progress.cpp
  provenance.cpp
  report.cpp
  reporting.cpp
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
  suggest.cpp
  summary.cpp
  unfinished.cpp
  values.cpp
)
target_include_directories(subpix_commands INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(subpix_commands PUBLIC subpix::subpix subpix::io subpix_report fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE TBB::tbb)
set_target_properties(subpix_commands PROPERTIES POSITION_INDEPENDENT_CODE ON)
# Nothing here is hot, and CLI11 and the JSON library take twice as long to compile at -O3.
target_compile_options(subpix_commands PUBLIC $<$<CONFIG:Release>:-O1> $<$<CONFIG:Debug>:-O0>)

add_executable(subpix_cli completion.cpp help.cpp main.cpp man_page.cpp parser.cpp)
target_link_libraries(subpix_cli PRIVATE subpix_commands CLI11::CLI11)
set_target_properties(subpix_cli PROPERTIES OUTPUT_NAME subpix)

# The command describes itself. The folders are those that man and bash search, under any prefix.
set(share ${PROJECT_BINARY_DIR}/share)
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(TARGET subpix_cli POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E make_directory ${share}/man/man1 ${share}/bash-completion/completions
    COMMAND subpix_cli --man > ${share}/man/man1/subpix.1
    COMMAND subpix_cli --completion > ${share}/bash-completion/completions/subpix)
  if(SKBUILD)
    install(DIRECTORY ${share} DESTINATION ${SKBUILD_DATA_DIR})
  else()
    install(DIRECTORY ${share}/ TYPE DATA)
  endif()
endif()
