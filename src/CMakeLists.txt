# The engine. It opens no files, so it does not depend on GDAL.
add_library(subpix SHARED
  core/execution.cpp
  core/field.cpp
  core/image.cpp
  core/simd.cpp
)
add_library(subpix::subpix ALIAS subpix)
target_include_directories(subpix
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(subpix INTERFACE cxx_std_20)
target_compile_definitions(subpix PRIVATE SUBPIX_VERSION="${PROJECT_VERSION}")
target_link_libraries(subpix PRIVATE fmt::fmt hwy::hwy TBB::tbb)
set_target_properties(subpix PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

target_sources(subpix PRIVATE core/no_cuda.cpp)

add_subdirectory(simulate)
