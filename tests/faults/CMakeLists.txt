# Preloaded into the command by the tests here, which pytest runs.
add_library(subpix_faults MODULE inject.cpp)
target_link_libraries(subpix_faults PRIVATE ${CMAKE_DL_LIBS})
