// The automatic search: measures small copies of the pair, from coarse to fine, each around what the last
// one found.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "offsets/schedule/search_areas.h"

namespace subpix::offsets {

/// The range of offsets to expect around each place in the reference.
class Guide {
 public:
  /// `field` has at least one offset, and was measured on images binned by `factor`. If the pair is `turned`,
  /// windows are deformed by the field's usual gradient.
  Guide(const Field& field, Index factor, const std::optional<Gradient>& turned);

  [[nodiscard]] std::optional<Gradient> turned() const { return turned_; }

  /// Where to search in images binned by `factor`. The areas last until the next call, and while the guide
  /// stays where it is.
  [[nodiscard]] SearchAreas search_areas(Index factor);

 private:
  class Source;

  Grid grid_;
  Index factor_;
  std::optional<Gradient> turned_;
  /// The least offset around each window, in the field's pixels, beyond what that gradient makes.
  std::vector<Offset> low_;
  std::vector<Offset> high_;
  std::unique_ptr<OffsetSource> prior_;
  std::unique_ptr<OffsetSource> search_;
};

/// The bytes that the binned images take. A run must set them aside before it begins.
[[nodiscard]] Index guide_bytes(Size reference, Size secondary);

/// Looks around the priors of `areas`, as far as a third of the images' side or 3072 pixels. Gives nothing if
/// no coarse window matches.
[[nodiscard]] std::optional<Guide> find_guide(const Scene& scene, const SearchAreas& areas, Backend& backend,
                                              const Execution& execution, const Progress& progress);

}  // namespace subpix::offsets
