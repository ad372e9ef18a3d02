// Runs single stages of the offsets job on either device, with their results in host memory.
#pragma once

#include "engine/offsets/twin.h"
#include "offsets/search/prefilter.h"

namespace subpix::test::stages {

[[nodiscard]] twin::Planes condition(bool on_gpu, const ImageView& image, const Rect& area,
                                     const offsets::Prefilters& filters = {});

struct CellSums {
  offsets::CellLevels levels;
  std::vector<float> cross;
  std::vector<float> sums;
  std::vector<float> squares;
};

/// The planes' values must be exact in single precision.
[[nodiscard]] CellSums search(bool on_gpu, Correlator correlator, const twin::Values& reference,
                              const twin::Values& secondary, const offsets::Cell& cell, Size search);

}  // namespace subpix::test::stages
