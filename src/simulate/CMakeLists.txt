target_sources(subpix PRIVATE motion.cpp random_field.cpp scene.cpp score.cpp)
