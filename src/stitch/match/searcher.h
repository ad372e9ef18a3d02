// Runs searches on a back end, reading each tile as seldom as memory allows.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/message.h"
#include "core/watch.h"
#include "stitch/backend.h"
#include "stitch/layout.h"
#include "stitch/match/repeat_search.h"
#include "stitch/match/resident_tiles.h"

namespace subpix::stitch {

/// A search that is asked for: two tiles, and the shifts to try between them.
struct Query {
  Index first;
  Index second;
  Rect shifts;  ///< Where the second tile's top-left pixel may lie in the first.
  /// Whether to search only the middle of a long overlap. The match is still refined on all of it.
  bool middle_only = false;
};

/// The whole-pixel shifts within `reach` of `centre`.
[[nodiscard]] Rect shifts_around(Offset centre, Offset reach);

/// The shifts at which a part of one tile and a part of another overlap by at least `least` pixels each way.
[[nodiscard]] Rect overlapping_shifts(const Rect& first, const Rect& second, Index least);

/// The pixels of each of those parts that overlap the other at any of the shifts.
[[nodiscard]] std::array<Rect, 2> overlapping_areas(const Rect& first, const Rect& second,
                                                    const Rect& shifts);

struct Answer {
  /// The task that was run, without its tiles' pixels. Its lags are empty if the tiles cannot overlap.
  Task task;
  Finding finding;
};

class Searcher {
 public:
  /// `pattern` is the tiles' fixed_pattern(), and `memory` is the user's limit, or 0. What is passed by
  /// reference must outlive the searcher.
  Searcher(const Layout& layout, TileReader reader, std::vector<float> pattern, Backend& backend,
           Index memory, Watch& watch);

  [[nodiscard]] const Layout& layout() const { return layout_; }

  /// Answers each query, and counts `work` on the watch as it goes.
  [[nodiscard]] std::vector<Answer> run(std::span<const Query> queries, Index work);

  /// Returns the repeats of each link around the shift that is `expected` of it. This runs on the host, on as
  /// many threads as memory allows.
  [[nodiscard]] std::vector<std::vector<Repeat>> repeats_of(std::span<const Link> links,
                                                            std::span<const Offset> expected);

  /// Has a cluster make the large rounds of searches. Each request to it begins with `heading`.
  void share_with(Cluster* cluster, Message heading) {
    cluster_ = cluster;
    heading_ = std::move(heading);
  }
  /// Makes the searches of such a request, whose heading has been read, and returns the reply.
  [[nodiscard]] std::string answer(MessageReader& request, Index work);

  [[nodiscard]] double seconds() const { return seconds_; }

  /// Forgets which tiles are loaded, as it must once another searcher has used the back end.
  void forget_tiles() { slots_ = ResidentTiles(slots_.count(), layout_.count()); }

 private:
  /// These answer the queries that `order` lists: one on this back end, and the other on the cluster.
  void search(std::span<const Query> queries, std::span<const Index> order, std::span<Answer> answers,
              Index work);
  void share(std::span<const Query> queries, std::span<const Index> order, std::span<Answer> answers,
             Index work);

  const Layout& layout_;
  TileReader reader_;
  Backend& backend_;
  Index memory_;
  Watch& watch_;
  std::vector<float> pattern_;
  ResidentTiles slots_;
  Cluster* cluster_ = nullptr;
  Message heading_;
  double seconds_ = 0;  ///< The time spent in run().
};

}  // namespace subpix::stitch
