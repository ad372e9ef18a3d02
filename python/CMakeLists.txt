# The Python package's compiled part. scikit-build-core builds it, from pyproject.toml.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE
  bindings/arrays.cpp
  bindings/blocks.cpp
  bindings/commands.cpp
  bindings/copy.cpp
  bindings/fields.cpp
  bindings/file_lists.cpp
  bindings/module.cpp
)
# nanobind's own sources are compiled here, and are not held to our warnings.
get_target_property(nanobind_library _core LINK_LIBRARIES)
target_compile_options(${nanobind_library} PRIVATE -w)
target_link_libraries(_core PRIVATE subpix_commands)

# All lie in the package's folder, and find dependencies outside the system's folders, such as conda's.
set(everything _core subpix subpix_io subpix_cli)
set_property(TARGET ${everything} APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
set_target_properties(${everything} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${everything} DESTINATION subpix)
