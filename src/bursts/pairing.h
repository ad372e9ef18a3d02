// Decides which burst of the secondary saw the same ground as each burst of the reference.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "subpix/bursts/swath.h"

namespace subpix::bursts {

struct SwathPair {
  std::shared_ptr<const Swath> reference;
  std::shared_ptr<const Swath> secondary;
};

/// Checks the swaths that are given, and finds the others in the data. The reference's is never null. The
/// secondary's is sought only if the reference has bursts.
[[nodiscard]] SwathPair completed(SwathPair given, const ImageSource& reference, const ImageSource& secondary,
                                  const Execution& execution);

struct Partner {
  /// Which of the secondary's bursts it is. A secondary that has none counts as one.
  std::size_t burst = 0;
  /// Where the reference's pixels lie in the secondary, to some tens of pixels, if the annotations say.
  std::optional<Offset> expected{};
};

/// Returns a partner for each of the reference's bursts, or nothing for one that the secondary lacks. Bursts
/// are paired by their places along the orbit, or else by their rows, which `down` is expected to separate.
[[nodiscard]] std::vector<std::optional<Partner>> partners(const SwathPair& swaths, double down);

}  // namespace subpix::bursts
