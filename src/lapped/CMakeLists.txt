target_sources(subpix PRIVATE
  array.cpp
  array_surfaces.cpp
  correct.cpp
  cpu/backend.cpp
  cpu/kernels.cpp
  disparity.cpp
  exposure.cpp
  filters.cpp
  fusion.cpp
  kernel_grid.cpp
  levels.cpp
  matching.cpp
  painter.cpp
  processor.cpp
  scene.cpp
  session.cpp
  surfaces.cpp
  wiener.cpp
)
if(SUBPIX_HAS_CUDA)
  target_sources(subpix PRIVATE cuda/backend.cpp cuda/kernels.cu)
else()
  target_sources(subpix PRIVATE no_cuda.cpp)
endif()
