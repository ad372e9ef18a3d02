// What `disparity` tells its user.
#pragma once

#include "subpix/disparity.h"
#include "summary.h"

namespace subpix::cli {

[[nodiscard]] Summary summarise_disparity(const std::string& output, Index cameras,
                                          const DisparityResult& result, double seconds);

}  // namespace subpix::cli
