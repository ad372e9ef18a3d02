target_sources(subpix PRIVATE
  assemble.cpp
  budget.cpp
  canvas.cpp
  padding.cpp
  plan.cpp
  pyramid.cpp
  rows.cpp
  schedule.cpp
  shading.cpp
  tile_cache.cpp
)
