target_sources(subpix PRIVATE
  ../offsets/mask.cpp
  stable_ground.cpp
  strain.cpp
  velocity.cpp
)
