target_sources(subpix PRIVATE
  stable_ground.cpp
  strain.cpp
  velocity.cpp
)
