// A sweep cut into strips of rows, which a cluster measures. All that looks at neighbours, and every choice,
// stays with the run that leads, so the strips need no overlap.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "offsets/schedule/sweep.h"

namespace subpix::offsets {

/// Does what run() does, on the scene's cluster.
Correlator run_on_cluster(const Sweep& sweep, const OutcomeSink& sink, const Progress& progress);

/// One request, on the side that answers it.
class ClusterRequest {
 public:
  /// `images` gives the pair and the mask.
  ClusterRequest(const Scene& images, std::string_view request);
  ClusterRequest(const ClusterRequest&) = delete;
  ClusterRequest& operator=(const ClusterRequest&) = delete;

  [[nodiscard]] const Sweep& sweep() const { return sweep_; }
  [[nodiscard]] std::string answer(Backend& backend, const Execution& execution,
                                   const Progress& progress) const;

 private:
  Sweep sweep_;
  std::vector<Site> sites_;
};

}  // namespace subpix::offsets
