# CMake's FindHDF5 would need the C language enabled. This must be the copy that GDAL uses, so look beside GDAL first.
if(TARGET GDAL::GDAL)
  get_target_property(gdal_library GDAL::GDAL LOCATION)
  cmake_path(GET gdal_library PARENT_PATH gdal_folder)
endif()
find_path(HDF5_HEADERS hdf5.h HINTS ${gdal_folder}/../include PATH_SUFFIXES hdf5/serial)
find_library(HDF5_LIBRARY NAMES hdf5_serial hdf5 NAMES_PER_DIR HINTS ${gdal_folder})
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(LibHdf5 REQUIRED_VARS HDF5_LIBRARY HDF5_HEADERS)
