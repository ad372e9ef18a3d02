// Runs searches on a back end, reading each tile as seldom as memory allows.
#pragma once

#include <span>
#include <vector>

#include "core/watch.h"
#include "stitch/backend.h"
#include "stitch/layout.h"
#include "stitch/slots.h"

namespace subpix::stitch {

struct Query {
  Index first;
  Index second;
  Rect shifts;  ///< Where the second tile's top-left pixel may lie in the first.
};

/// The whole shifts within `reach` of `centre`.
[[nodiscard]] Rect shifts_around(Offset centre, Offset reach);

struct Answer {
  Task task;  ///< Its tiles' pixels are gone. Its lags are empty if the tiles cannot overlap.
  Finding finding;
};

class Searcher {
 public:
  /// `execution` has a definite thread count. What is passed by reference must outlive the searcher.
  Searcher(const Layout& layout, TileReader reader, Backend& backend, const Execution& execution,
           Watch& watch);

  [[nodiscard]] const Layout& layout() const { return layout_; }

  /// Counts `work` on the watch, bit by bit.
  [[nodiscard]] std::vector<Answer> run(std::span<const Query> queries, Index work);

  /// For when another searcher has used the back end.
  void forget_tiles() { slots_ = Slots(slots_.count(), layout_.count()); }

 private:
  const Layout& layout_;
  TileReader reader_;
  Backend& backend_;
  Execution execution_;
  Watch& watch_;
  std::vector<float> pattern_;
  Slots slots_;
};

}  // namespace subpix::stitch
