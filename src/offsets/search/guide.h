// The automatic search: measures small copies of the pair, from coarse to fine, each around what the last
// one found.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "offsets/schedule/leads.h"

namespace subpix::offsets {

/// The range of offsets to expect around each place in the reference.
class Guide {
 public:
  /// From a field with at least one offset, measured on images binned by `factor`.
  Guide(const Field& field, Index factor);

  /// For images binned by `factor`. They last until the next call, and while the guide stays where it is.
  [[nodiscard]] Leads lead(Index factor);

 private:
  class Source;

  Grid grid_;
  Index factor_;
  std::vector<Offset> low_;  ///< In the field's pixels.
  std::vector<Offset> high_;
  std::unique_ptr<OffsetSource> prior_;
  std::unique_ptr<OffsetSource> search_;
};

/// Bytes of the binned images. A run must set them aside before it begins.
[[nodiscard]] Index guide_bytes(Size reference, Size secondary);

/// Looks around the leads' priors, as far as a third of the images' side or 3072 pixels. Gives nothing if no
/// coarse window matches.
[[nodiscard]] std::optional<Guide> find_guide(const Scene& scene, const Leads& leads, Backend& backend,
                                              const Execution& execution, const Progress& progress);

}  // namespace subpix::offsets
