#include "core/option_ranges.h"

#include <fmt/format.h>

#include "subpix/error.h"

namespace subpix {

std::string OptionRange::words() const {
  const bool above = open == Open::least;
  if (most == std::numeric_limits<double>::max())
    return above ? fmt::format("above {}", least) : fmt::format("from {} up", least);
  if (above) return fmt::format("above {} and at most {}", least, most);
  return fmt::format("from {} to {}{}", least, open == Open::most ? "below " : "", most);
}

void OptionRange::check(double value) const {
  if ((open == Open::least ? value > least : value >= least) &&
      (open == Open::most ? value < most : value <= most))
    return;
  throw OptionError(option, fmt::format("{} is not {}", value, words()));
}

void OptionRange::check(Size size) const {
  for (const Index side : {size.rows, size.cols}) check(static_cast<double>(side));
}

}  // namespace subpix
