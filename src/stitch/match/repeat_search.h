// Finds the shifts at which two tiles of a periodic specimen match, and how well its flaws match at each.
#pragma once

#include <vector>

#include "subpix/image.h"

namespace subpix::stitch {

/// A shift at which the repeating pattern of two tiles matches.
struct Repeat {
  Offset shift;
  double evidence = 0;  ///< How well the pattern's flaws match there, in standard deviations of noise.
  /// Whether many flaws make that evidence. One flaw matches any other of its kind, wherever that lies.
  bool plentiful = false;
};

/// Returns the repeats around the shift `expected`, or none if the tiles do not match in several places.
[[nodiscard]] std::vector<Repeat> weigh_repeats(const ImageSource& first, const ImageSource& second,
                                                Offset expected);

/// Returns about the most bytes that weigh_repeats() holds at once for tiles of these sizes.
[[nodiscard]] Index bytes_to_weigh_repeats(Size first, Size second, Offset expected);

}  // namespace subpix::stitch
