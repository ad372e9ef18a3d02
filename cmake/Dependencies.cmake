# Finds the libraries, and names all that are missing at once, with the way to get them.

list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR})
set(missing_names)
set(missing_debian)
set(missing_conda)

macro(subpix_need debian conda name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    string(APPEND missing_names " ${name}")
    string(APPEND missing_debian " ${debian}")
    string(APPEND missing_conda " ${conda}")
  endif()
endmacro()

subpix_need(libcli11-dev cli11 CLI11 2.1)
subpix_need(libeigen3-dev eigen Eigen3 NO_MODULE)
subpix_need(libfmt-dev fmt fmt)
subpix_need(libgdal-dev libgdal-core GDAL CONFIG)
subpix_need(libhwy-dev libhwy hwy)
subpix_need(libpugixml-dev pugixml pugixml)
subpix_need(libtbb-dev tbb-devel TBB)
subpix_need(libtiff-dev libtiff TIFF 4.5)
subpix_need(libyaml-cpp-dev yaml-cpp yaml-cpp)
subpix_need(nlohmann-json3-dev nlohmann_json nlohmann_json 3.9)
subpix_need(libdeflate-dev libdeflate LibDeflate)
subpix_need(libhdf5-dev hdf5 LibHdf5)
subpix_need(libzstd-dev zstd LibZstd)

# The target has had its namespace only since yaml-cpp 0.8.
if(TARGET yaml-cpp AND NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# The version files of GDAL 3.7 to 3.10 accept only their own minor version, so none is asked of them.
if(GDAL_FOUND AND GDAL_VERSION VERSION_LESS 3.6)
  message(FATAL_ERROR "subpix needs GDAL 3.6 or later, but ${GDAL_DIR} has ${GDAL_VERSION}")
endif()
if(missing_names)
  message(FATAL_ERROR "subpix needs these libraries, which are missing or too old:${missing_names}\n"
    " On Debian or Ubuntu: sudo apt-get install${missing_debian}\n"
    " With conda: conda install -c conda-forge${missing_conda}")
endif()
