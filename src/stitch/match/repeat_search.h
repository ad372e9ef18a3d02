// Finds the shifts at which two tiles of a periodic specimen match, and how well its flaws match at each.
#pragma once

#include <vector>

#include "core/portable.h"
#include "subpix/image.h"

namespace subpix::stitch {

/// A shift at which the repeating pattern of two tiles matches.
struct Repeat {
  Offset shift;
  double score = 0;     ///< The correlation of the pattern there.
  double evidence = 0;  ///< How well the pattern's flaws match there, in standard deviations of noise.
  /// Whether many flaws make that evidence. One flaw matches any other of its kind, wherever that lies.
  bool plentiful = false;
  /// Whether the flaws alone fix the shift to a fraction of a pixel. The lines of a grating do not.
  bool located = false;
  /// The shift close by at which the flaws match best, or NaN if there is none.
  Offset of_flaws{kNan, kNan};
};

/// A tile, and the part of it that holds no padding.
struct Picture {
  const ImageSource& tile;
  Rect area;
};

/// Returns the repeats around the shift `expected`, or none if the tiles do not match in several places.
[[nodiscard]] std::vector<Repeat> weigh_repeats(const Picture& first, const Picture& second, Offset expected);

/// Returns about the most bytes that weigh_repeats() holds at once for tiles of these sizes.
[[nodiscard]] Index bytes_to_weigh_repeats(Size first, Size second, Offset expected);

}  // namespace subpix::stitch
