# The command line, a thin front end over the workflows.
add_executable(subpix_cli)
subpix_sources(subpix_cli .)
target_include_directories(subpix_cli PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(subpix_cli PRIVATE subpix::workflow CLI11::CLI11 fmt::fmt)
set_target_properties(subpix_cli PROPERTIES OUTPUT_NAME subpix)
# Nothing here is hot, and CLI11 takes far longer to compile with optimisation.
target_compile_options(subpix_cli PRIVATE -O0)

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
