target_sources(subpix PRIVATE
  backend.cpp
  cpu/backend.cpp
  cpu/prepare.cpp
  cpu/tally.cpp
  layout.cpp
  match.cpp
  network.cpp
  pattern.cpp
  phase_correlation.cpp
  plan.cpp
  registration.cpp
  repeats.cpp
  retouch.cpp
  searcher.cpp
  solve.cpp
  stage.cpp
  stripes.cpp
  survey.cpp
  tiles.cpp
)
if(SUBPIX_HAS_CUDA )
  target_sources(subpix PRIVATE cuda/backend.cpp cuda/prepare.cu cuda/refine.cu cuda/search.cu)
else()
  target_sources(subpix PRIVATE no_cuda.cpp)
endif()
