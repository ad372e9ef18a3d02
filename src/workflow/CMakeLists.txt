# Whole jobs from files to files, on which the command and the Python package both stand.
add_library(subpix_workflow SHARED)
add_library(subpix::workflow ALIAS subpix_workflow)
subpix_sources(subpix_workflow .)
target_link_libraries(subpix_workflow PUBLIC subpix::io
  PRIVATE subpix_report TBB::tbb fmt::fmt nlohmann_json::nlohmann_json)
set_target_properties(subpix_workflow PROPERTIES EXPORT_NAME workflow)
# Nothing here is hot, and the JSON library takes far longer to compile with optimisation.
target_compile_options(subpix_workflow PRIVATE $<$<CONFIG:Release>:-Og> $<$<CONFIG:Debug>:-O0>)
