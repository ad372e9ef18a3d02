target_sources(subpix PRIVATE
  blurred_noise.cpp
  motion.cpp
  random_field.cpp
  scan_scene.cpp
  scene.cpp
  score.cpp
  specimen.cpp
)
