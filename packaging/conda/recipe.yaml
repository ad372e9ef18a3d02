# Build with: rattler-build build --recipe packaging/conda --channel conda-forge
# For the GPU back end, add cuda-nvcc to the build's requirements, and cuda-cudart-static, cuda-cccl and
# libcufft-dev to the host's.
package:
  name: subpix
  version: 0.1.0

source:
  path: ../..

build:
  script: ${{ PYTHON }} -m pip install . --no-deps --no-build-isolation --verbose
  skip: not linux

requirements:
  build:
    - ${{ compiler("cxx") }}
    - cmake >=3.25
    - ninja
  host:
    - python >=3.11
    - pip
    - nanobind >=2.12,<4
    - scikit-build-core >=0.11
    - cli11 >=2.1
    - eigen
    - fmt >=9
    - hdf5
    - libdeflate
    - libgdal-core >=3.6
    - libhwy >=1.0
    - libtiff
    - nlohmann_json
    - pugixml
    - tbb-devel
    - yaml-cpp
    - zstd
  run:
    - python
    - libgdal-hdf5
    - numpy >=1.24
    - tqdm

tests:
  - script:
      - subpix simulate a.tif b.tif --size 256
      - python -c "import subpix; assert subpix.offsets('a.tif', 'b.tif').measured.all()"

about:
  summary: Sub-pixel displacement between images, on the CPU or an NVIDIA GPU
  license: Apache-2.0
  license_file: LICENSE
