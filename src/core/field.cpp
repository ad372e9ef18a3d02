#include "subpix/field.h"

#include <array>

namespace subpix {

std::string_view to_string(Status status) {
  static constexpr std::array<std::string_view, kStatusCount> kNames = {
      "measured", "masked",    "outside", "no_data",   "no_texture", "no_peak",
      "edge",     "ambiguous", "weak",    "uncertain", "outlier"};
  return kNames.at(static_cast<std::size_t>(status));
}

}  // namespace subpix
