// Measures a pair burst by burst, so that no window, search or neighbour reaches across a seam. Each pair of
// bursts is shown to a plan of its own as a pair of images.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "bursts/pairing.h"
#include "bursts/view.h"
#include "subpix/offsets.h"

namespace subpix::offsets {

/// Whether the pair needs measure_by_burst(). One burst whose samples are all valid is an ordinary image.
[[nodiscard]] bool has_seams_or_margins(const bursts::SwathPair& swaths);

/// A run of OffsetsPlan, whose inputs have been checked.
struct WholeRun {
  const ImageSource& reference;
  const ImageSource& secondary;
  const OffsetsOptions& options;
  const OffsetsExtras& extras;
  Grid grid;
  std::size_t window_sizes;  ///< The number of sizes that Match::window counts through.
  Execution execution;
};

/// Each window is measured within the burst that holds its centre. The summary's times are left unset.
[[nodiscard]] OffsetsSummary measure_by_burst(const WholeRun& run, const bursts::SwathPair& swaths,
                                              FieldSink& sink);

/// A cluster's request, with the images that it is about: a pair of bursts if it names them, or else the
/// whole pair.
class RequestedImages {
 public:
  RequestedImages(std::string_view request, const ImageSource& reference, const ImageSource& secondary,
                  const ImageSource* mask);
  RequestedImages(const RequestedImages&) = delete;
  RequestedImages& operator=(const RequestedImages&) = delete;

  [[nodiscard]] std::string_view request() const { return request_; }
  [[nodiscard]] const ImageSource& reference() const { return *images_[0]; }
  [[nodiscard]] const ImageSource& secondary() const { return *images_[1]; }
  [[nodiscard]] const ImageSource* mask() const { return images_[2]; }

 private:
  std::string_view request_;
  const ImageSource* images_[3];
  std::vector<char> inner_request_;
  std::vector<Burst> bursts_[2];
  std::optional<bursts::BurstView> views_[3];
};

}  // namespace subpix::offsets
