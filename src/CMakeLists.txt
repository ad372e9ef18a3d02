# The engine. It opens no files, so it does not depend on GDAL.
add_library(subpix SHARED)
subpix_sources(subpix core dsp bursts field offsets resample coregister stitch mosaic lapped disparity correct simulate)
add_library(subpix::subpix ALIAS subpix)
target_include_directories(subpix
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(subpix INTERFACE cxx_std_20)
target_compile_definitions(subpix PRIVATE SUBPIX_VERSION="${PROJECT_VERSION}")
target_link_libraries(subpix PRIVATE Eigen3::Eigen fmt::fmt TBB::tbb)
# Our kernels keep vectors in arrays, which SVE's and RISC-V's cannot be; NEON serves there. A processor with
# SSSE3 or SSE4 but no AVX2 is too rare to repay its build time, and runs the portable kernels.
set(disabled_targets "HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV")
if(SUBPIX_ONE_CPU)
  file(READ /proc/cpuinfo cpu_info)
  if(NOT cpu_info MATCHES avx512f)
    string(APPEND disabled_targets "|HWY_AVX3")
  endif()
endif()
add_library(subpix_simd INTERFACE)
target_link_libraries(subpix_simd INTERFACE hwy::hwy)
target_compile_definitions(subpix_simd INTERFACE "HWY_DISABLED_TARGETS=(${disabled_targets})")
target_link_libraries(subpix PRIVATE $<BUILD_INTERFACE:subpix_simd>)

if(SUBPIX_HAS_CUDA)
  target_link_libraries(subpix PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
  # cuFFT is loaded only when it is needed, so the linker records no path to it.
  target_include_directories(subpix SYSTEM PRIVATE ${CUFFT_HEADERS})
  set_property(TARGET subpix APPEND PROPERTY BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})
  set_property(TARGET subpix APPEND PROPERTY INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
endif()
