# The Python package's compiled part. scikit-build-core builds it, from pyproject.toml.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE)
subpix_sources(_core bindings)
# nanobind's own sources are compiled here, and are not held to our warnings.
get_target_property(nanobind_library _core LINK_LIBRARIES)
target_compile_options(${nanobind_library} PRIVATE -w)
target_include_directories(_core PRIVATE bindings ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(_core PRIVATE subpix::workflow nlohmann_json::nlohmann_json)
target_compile_options(_core PRIVATE -O1)

# Type checkers learn each function's keywords from a module that is written from the options' schema.
set(keyword_types ${CMAKE_CURRENT_BINARY_DIR}/_keyword_types.py)
set(writer ${PROJECT_SOURCE_DIR}/scripts/write_keyword_types.py)
add_custom_command(OUTPUT ${keyword_types}
  COMMAND Python::Interpreter ${writer} $<TARGET_FILE:_core> ${keyword_types}
  DEPENDS _core subpix_workflow ${writer} subpix/_keywords.py
  VERBATIM)
add_custom_target(subpix_keyword_types ALL DEPENDS ${keyword_types})
install(FILES ${keyword_types} DESTINATION subpix)

# All lie in the package's folder, and find dependencies outside the system's folders, such as conda's.
set(everything _core subpix subpix_io subpix_workflow subpix_cli)
set_property(TARGET ${everything} APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
set_target_properties(${everything} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${everything} DESTINATION subpix)
