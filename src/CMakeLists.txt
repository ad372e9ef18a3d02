# The engine. It opens no files, so it does not depend on GDAL.
add_library(subpix SHARED
  core/buffer.cpp
  core/execution.cpp
  core/field.cpp
  core/image.cpp
  core/memory.cpp
  core/normalised.cpp
  core/resources.cpp
  core/simd.cpp
  coregister/blips.cpp
  coregister/coherence.cpp
  coregister/consensus.cpp
  coregister/coregister.cpp
  coregister/footprint.cpp
  coregister/model.cpp
  coregister/observation.cpp
  coregister/pieces.cpp
  coregister/polynomial.cpp
  coregister/sheet.cpp
  coregister/support.cpp
  dsp/cpu/correlate_direct.cpp
  dsp/cpu/correlate_fft.cpp
  dsp/cpu/decode.cpp
  dsp/cpu/patch.cpp
  dsp/cpu/spectrum.cpp
  dsp/cpu/tile.cpp
  dsp/fft.cpp
  dsp/kernels.cpp
  dsp/nearest_fill.cpp
  offsets/batches.cpp
  offsets/binning.cpp
  offsets/blocks.cpp
  offsets/centre.cpp
  offsets/cpu/backend.cpp
  offsets/cpu/cleaner.cpp
  offsets/cpu/conditioner.cpp
  offsets/cpu/kernels.cpp
  offsets/cpu/parts.cpp
  offsets/cpu/shape.cpp
  offsets/cpu/surface.cpp
  offsets/cpu/weighted_search.cpp
  offsets/cpu/worker.cpp
  offsets/curvature.cpp
  offsets/delivery.cpp
  offsets/growth.cpp
  offsets/guide.cpp
  offsets/leads.cpp
  offsets/mask.cpp
  offsets/neighbours.cpp
  offsets/options.cpp
  offsets/plan.cpp
  offsets/preparation.cpp
  offsets/range.cpp
  offsets/setup.cpp
  offsets/shares.cpp
  offsets/solver.cpp
  offsets/strategy.cpp
  offsets/strips.cpp
  offsets/support.cpp
  offsets/survey/background.cpp
  offsets/survey/layers.cpp
  offsets/survey/patches.cpp
  offsets/survey/spectrum.cpp
  offsets/survey/survey.cpp
  offsets/survey/weighting.cpp
  offsets/sweep.cpp
  offsets/tally.cpp
  resample/arrays.cpp
  resample/bandwidth.cpp
  resample/carrier_map.cpp
  resample/cpu/backend.cpp
  resample/cpu/interpolate.cpp
  resample/cpu/oversample.cpp
  resample/cpu/places.cpp
  resample/cpu/worker.cpp
  resample/field_warp.cpp
  resample/kernel.cpp
  resample/options.cpp
  resample/plan.cpp
)
add_library(subpix::subpix ALIAS subpix)
target_include_directories(subpix
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(subpix INTERFACE cxx_std_20)
target_compile_definitions(subpix PRIVATE SUBPIX_VERSION="${PROJECT_VERSION}")
target_link_libraries(subpix PRIVATE Eigen3::Eigen fmt::fmt TBB::tbb)
# Our kernels keep vectors in arrays, which SVE's and RISC-V's cannot be; NEON serves there. SSSE3 alone
# is too rare to repay its build time.
add_library(subpix_simd INTERFACE)
target_link_libraries(subpix_simd INTERFACE hwy::hwy)
target_compile_definitions(subpix_simd INTERFACE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
target_link_libraries(subpix PRIVATE $<BUILD_INTERFACE:subpix_simd>)

if(SUBPIX_HAS_CUDA)
  target_sources(subpix PRIVATE
    core/cuda/probe.cu
    core/cuda/runtime.cpp
    core/cuda/uploader.cpp
    dsp/cuda/cufft.cpp
    dsp/cuda/decode.cu
    dsp/cuda/survey.cu
    offsets/cuda/backend.cpp
    offsets/cuda/boxes.cu
    offsets/cuda/coherent.cu
    offsets/cuda/condition.cu
    offsets/cuda/correlate_direct.cu
    offsets/cuda/correlate_fft.cu
    offsets/cuda/deform.cu
    offsets/cuda/match.cu
    offsets/cuda/prefilter.cu
    offsets/cuda/search.cu
    offsets/cuda/shape.cu
    offsets/cuda/slot.cpp
    offsets/cuda/sum_parts.cu
    offsets/cuda/weighted.cu
    resample/cuda/arrays.cu
    resample/cuda/backend.cpp
    resample/cuda/resample.cu
  )
  target_link_libraries(subpix PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
  # cuFFT is loaded only when it is needed, so the linker records no path to it.
  target_include_directories(subpix SYSTEM PRIVATE ${CUFFT_HEADERS})
  set_property(TARGET subpix APPEND PROPERTY BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})
  set_property(TARGET subpix APPEND PROPERTY INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
else()
  target_sources(subpix PRIVATE core/no_cuda.cpp offsets/no_cuda.cpp resample/no_cuda.cpp)
endif()

add_subdirectory(simulate)
add_subdirectory(mosaic)
add_subdirectory(stitch)
add_subdirectory(lapped)
add_subdirectory(motion)
