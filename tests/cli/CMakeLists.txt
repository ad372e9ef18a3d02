find_package(nlohmann_json REQUIRED)

# The tests run the built command as a user would. Only the progress text, which depends on a clock, is
# called directly.
subpix_test(cli_tests ${PROJECT_SOURCE_DIR}/cli/progress.cpp)
subpix_sources(cli_tests .)
target_include_directories(cli_tests PRIVATE ${PROJECT_SOURCE_DIR}/cli)
target_link_libraries(cli_tests PRIVATE subpix::io subpix_hdf5 subpix_images nlohmann_json::nlohmann_json)
target_compile_definitions(cli_tests PRIVATE SUBPIX_COMMAND="$<TARGET_FILE:subpix_cli>")
# The time goes into the command, not into these files.
target_compile_options(cli_tests PRIVATE -O0)
add_dependencies(cli_tests subpix_cli)
