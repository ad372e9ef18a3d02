// A sweep cut into strips of rows, which a cluster measures. All that looks at neighbours stays with the run
// that leads, so the strips need no overlap.
#pragma once

#include <string>
#include <string_view>

#include "offsets/sweep.h"

namespace subpix::offsets {

/// Like run(), on the sweep's cluster.
Correlator run_on_cluster(const Sweep& sweep, std::span<FieldSink* const> sinks, const Progress& progress);

/// One request, on the side that answers it.
class Share {
 public:
  /// `whole` gives the images, the mask and the options.
  Share(const Sweep& whole, std::string_view request);
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;

  [[nodiscard]] const Sweep& sweep() const { return sweep_; }
  [[nodiscard]] std::string answer(Backend& backend, const Execution& execution,
                                   const Progress& progress) const;

 private:
  /// A value for each window of a grid, sampled at the centres of its rows.
  struct Listed final : OffsetSource {
    void sample(Point first, double spacing, std::span<Offset> out) const override;

    Grid grid;
    std::vector<Offset> values;
  };

  Sweep sweep_;
  Listed prior_;
  Listed search_;
  std::vector<std::optional<Gradient>> gradients_;
};

}  // namespace subpix::offsets
