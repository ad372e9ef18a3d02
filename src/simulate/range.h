// Checks that an option is in range.
#pragma once

#include <fmt/format.h>

#include <cmath>

#include "subpix/error.h"
#include "subpix/geometry.h"

namespace subpix::simulate {

inline void require_within(const char* option, double value, double low, double high) {
  if (std::isnan(value) || value < low || value > high) {
    throw OptionError(option, fmt::format("{} is not between {} and {}", value, low, high));
  }
}

inline void require_within(const char* option, Size size, Index largest_side) {
  for (const Index side : {size.rows, size.cols}) {
    require_within(option, static_cast<double>(side), 1, static_cast<double>(largest_side));
  }
}

}  // namespace subpix::simulate
