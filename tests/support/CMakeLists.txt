# Images in memory, for the tests and the benchmarks.
add_library(subpix_images STATIC images.cpp)
target_include_directories(subpix_images PUBLIC ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(subpix_images PUBLIC subpix::subpix fmt::fmt PRIVATE TBB::tbb)
if(SUBPIX_HAS_CUDA)
  target_compile_definitions(subpix_images PUBLIC SUBPIX_HAS_CUDA)
  target_link_libraries(subpix_images PUBLIC CUDA::cudart_static)
endif()
