# Everything that `make demo` and `make test` need, without root:
#   conda env create -f environment.yml && conda activate subpix
# For the GPU back end, add cuda-nvcc, cuda-cudart-static, cuda-cccl and libcufft-dev, version 12 or later.
name: subpix
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - cmake >=3.25
  - make
  - ninja
  - ccache
  - cli11 >=2.1
  - eigen
  - fmt >=9
  - hdf5
  - libdeflate
  - libgdal-core >=3.6
  - libgdal-hdf5 >=3.11  # Older builds of the plug-in do not pin the GDAL that they need.
  - libhwy >=1.0
  - libtiff
  - nlohmann_json
  - pugixml
  - tbb-devel
  - yaml-cpp
  - zstd
  # Tests and benchmarks
  - benchmark
  - gmock
  - gtest
  - python
