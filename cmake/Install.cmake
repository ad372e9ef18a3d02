# The command, the headers, and the package that find_package(subpix) finds.

include(CMakePackageConfigHelpers)

set_target_properties(subpix subpix_io subpix_workflow PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# The install can be moved as a whole, and finds dependencies outside the system's folders, such as conda's.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET subpix_cli APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
set_property(TARGET subpix subpix_io subpix_workflow APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
set_target_properties(subpix subpix_io subpix_workflow subpix_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS subpix_cli)
install(TARGETS subpix subpix_io subpix_workflow EXPORT subpix)
install(DIRECTORY include/subpix TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

# The libraries are shared and keep their dependencies private, so the exported targets are the whole package.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/subpix)
install(EXPORT subpix NAMESPACE subpix:: FILE subpixConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(subpixConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/subpixConfigVersion.cmake DESTINATION ${package_dir})
