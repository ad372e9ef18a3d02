// What `disparity` tells its user.
#pragma once

#include "subpix/disparity.h"
#include "summary.h"

namespace subpix::cli {

[[nodiscard]] Summary summarise_disparity(const std::string& output, Index cameras,
                                          const DisparityResult& result, double seconds);

/// The counts and the verdict, for a map that was read. `initial` tells whether it refined another.
void add_saved_tiles(Summary& summary, const ImageSource& disparity, const ImageSource& confidence,
                     bool initial);

}  // namespace subpix::cli
