# Debian 12's libdeflate has no CMake package.
find_path(DEFLATE_HEADERS libdeflate.h)
find_library(DEFLATE_LIBRARY deflate)
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(LibDeflate REQUIRED_VARS DEFLATE_LIBRARY DEFLATE_HEADERS)
