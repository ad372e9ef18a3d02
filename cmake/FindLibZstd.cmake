# zstd has a CMake package only where it was itself built with CMake.
find_path(ZSTD_HEADERS zstd.h)
find_library(ZSTD_LIBRARY zstd)
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(LibZstd REQUIRED_VARS ZSTD_LIBRARY ZSTD_HEADERS)
