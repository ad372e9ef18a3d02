#include "offsets/schedule/solver.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "field/neighbours.h"
#include "offsets/options.h"
#include "offsets/schedule/curvature.h"
#include "offsets/schedule/growth.h"
#include "offsets/schedule/support.h"
#include "offsets/steps/centre.h"
#include "offsets/steps/steps.h"

namespace subpix::offsets {
namespace {

/// This many pixels are searched around a start that neighbours gave. With fewer, a start on the wrong
/// period of a fine weave would never see the right one.
constexpr int kGrowthReach = 8;

/// The number of rows above and below a window on which its support depends.
Index halo_rows(const Grid& grid, const Escalation& escalation) {
  return escalation.cull || escalation.waves > 0 ? kSupportReach * neighbour_spacing(grid).rows : 0;
}

bool has_later_sweeps(const Escalation& escalation, bool range_is_open) {
  return range_is_open || escalation.waves > 0 || !escalation.larger.empty();
}

Index band_rows(const Grid& grid, const Escalation& escalation) {
  // A band has enough windows that the pause between bands is of no account. Growth cannot go back up beyond
  // a band's halo.
  constexpr Index kBandWindows = Index{1} << 17;
  const Index rows = std::max({kBandWindows / grid.count.cols, 2 * halo_rows(grid, escalation), Index{1}});
  return ceil_div(grid.count.rows, ceil_div(grid.count.rows, rows));
}

float variance(const Outcome& outcome) {
  return outcome.match.var_down + outcome.match.var_across;
}

class Solver {
 public:
  Solver(const Scene& scene, const Grid& grid, SearchRange& range, const Escalation& escalation,
         Backend& backend, const Execution& execution, FieldSink& sink)
      : band_{scene, range, backend, execution, Estimates(grid)},
        escalation_(escalation),
        sink_(sink),
        arena_(execution.threads) {}

  SolverCounts run(const Progress& progress) {
    // The first sweep takes this share of a band's progress, since later ones are usually few.
    constexpr double kFirstShare = 0.9;
    const Index rows = grid_.count.rows;
    require_memory({scene_,
                    with_window(grid_, escalation_.larger.empty() ? grid_.window : escalation_.larger.back()),
                    range_.first().common(),
                    {}},
                   band_.backend, band_.execution);
    // A cluster is sent all of a sweep's requests at once, so it too takes bands.
    if (!has_later_sweeps(escalation_, range_.is_open()) && scene_.cluster == nullptr) {
      search_first(0, rows, true, progress);
      return counts_;
    }
    const Index height = band_rows(grid_, escalation_);
    const bool rereads = escalation_.waves > 0 || range_.is_open();
    for (Index top = 0; top < rows; top += height) {
      const Index end = std::min(top + height, rows);
      const auto share = [&](double part) { return std::lerp(top, end, part) / static_cast<double>(rows); };
      if (rereads) {
        const Index pixels =
            (end - top + halo_rows(grid_, escalation_)) * grid_.step.rows + grid_.window.rows;
        // Windows that lie far apart read little of the rows between them.
        const bool close = grid_.step.area() <= 4 * grid_.window.area();
        band_.backend.keep({&scene_.reference, &scene_.secondary, scene_.mask, close ? pixels : 0},
                           band_.execution.memory);
      }
      search_first(top, end, false, part_of(progress, share(0), share(kFirstShare)));
      band_.progress = part_of(progress, share(kFirstShare), share(kFirstShare));
      band_top_ = top;
      arena_.execute([&] {
        escalate();
        if (escalation_.waves > 0) settle_steps(band_, settled_row(), escalation_);
        deliver_settled();
      });
    }
    if (rereads) band_.backend.keep({}, 0);
    Watch watch(progress, 1);
    watch.advance(1);
    watch.report();
    return counts_;
  }

 private:
  /// Says whether a window's new outcome, which is measured, replaces its estimate, and marks that if so.
  using Verdict = std::function<bool(Estimate& estimate, Outcome& found)>;

  void search_first(Index top, Index end, bool deliver_at_once, const Progress& progress) {
    const SearchAreas& areas = range_.first();
    const Grid rows = rows_of(grid_, top, end - top);
    const auto place = [&](Index row, std::vector<Site>& out) { areas.place(scene_, rows, row, out); };
    const auto hold_rows = [&](Index count) {
      while (estimates_.end_row() < top + count) estimates_.add_row();
    };
    const auto take = [&](std::span<const Spot> spots, std::span<const Outcome> outcomes) {
      for (std::size_t k = 0; k < spots.size(); ++k) {
        hold_rows(spots[k].row + 1);
        Estimate& estimate = estimates_.at({top + spots[k].row, spots[k].col});
        estimate.outcome = outcomes[k];
        const Match& match = estimate.outcome.match;
        if (match.status == Status::ambiguous &&
            estimate.outcome.margin < scene_.matching.thresholds.min_margin)
          estimate.tie = std::fabs(match.peak);
      }
    };
    const auto reach = [&](Index end_row) {
      hold_rows(end_row);
      if (!deliver_at_once) return;
      update_soundness(settled_row());
      deliver_settled();
    };
    counts_.correlator = offsets::run({scene_, rows, areas.common(), place}, band_.backend, band_.execution,
                                      {take, reach}, progress);
  }

  /// The rows before this one have all their neighbours.
  [[nodiscard]] Index settled_row() const {
    const Index end = estimates_.end_row();
    return end == grid_.count.rows ? end : std::max(end - halo_rows(grid_, escalation_), band_.delivered);
  }

  void update_soundness(Index end) {
    const bool strict = halo_rows(grid_, escalation_) > 0;
    band_.each_window(end, [&](Pixel place) {
      Estimate& own = estimates_.at(place);
      own.sound = strict ? own.proved || is_supported(estimates_, place) : own.measured();
    });
  }

  void deliver_settled() {
    const Index end = settled_row();
    const Index cols = grid_.count.cols;
    // A few rows at a time stay in the cache, and their memory is used again.
    const Index most_rows = std::max<Index>((Index{1} << 13) / cols, 1);
    std::atomic<Index> deformed = 0;
    std::atomic<Index> grown = 0;
    const auto report_rows = [&](Index top, std::vector<Match>& out) {
      const Index rows = std::clamp<Index>(end - top, 0, most_rows);
      out.resize(rows * cols);
      parallel_for(rows, [&](Index i) {
        Index own_deformed = 0;
        Index own_grown = 0;
        for (Index j = 0; j < cols; ++j) {
          const Match& match = out[i * cols + j] = reported({top + i, j});
          // Only growth and shapes are counted, and rigid windows have neither.
          if (match.status != Status::measured || escalation_.waves == 0) continue;
          own_deformed += match.gradient != Gradient{} ? 1 : 0;
          own_grown += estimates_.at({top + i, j}).grown ? 1 : 0;
        }
        deformed += own_deformed;
        grown += own_grown;
      });
    };
    tbb::this_task_arena::isolate([&] {
      report_rows(band_.delivered, matches_[0]);
      for (Index top = band_.delivered; top < end; top += most_rows) {
        if (top + most_rows >= end) return sink_.write(top, matches_[0]);
        parallel_each(2, [&](Index task) {
          task == 0 ? sink_.write(top, matches_[0]) : report_rows(top + most_rows, matches_[1]);
        });
        std::swap(matches_[0], matches_[1]);
      }
    });
    counts_.deformed += deformed;
    counts_.grown += grown;
    band_.delivered = end;
    estimates_.drop_before(end - halo_rows(grid_, escalation_));
  }

  /// Whether a scout's own offset may be reported, in place of that of the window that it was sent for.
  [[nodiscard]] bool stands_in(const Estimate& scout) const { return escalation_.free_size && scout.sound; }

  [[nodiscard]] Match reported(Pixel place) const {
    const Estimate& estimate = estimates_.at(place);
    const Match& match = estimate.outcome.match;
    const auto failed = [&](Status status) {
      return Match{.peak = match.peak, .snr = match.snr, .status = status};
    };
    if (!estimate.measured()) return match;
    if (estimate.scout && !stands_in(estimate)) return {.status = estimate.failure};
    if (!estimate.sound) return escalation_.cull ? failed(Status::outlier) : match;
    if (estimate.unconfirmed) return failed(Status::ambiguous);
    if (escalation_.waves == 0) return match;
    const Match widened = allowing_for_curvature(estimates_, place);
    // A window on a shear margin is worth keeping with its wide error bar, unless the caller set a limit.
    const double limit = scene_.matching.thresholds.max_sigma;
    const double most = limit == Thresholds{}.max_sigma ? 1 : limit;
    return most > 0 && greater(widened.var_down, widened.var_across) > most * most ? failed(Status::uncertain)
                                                                                   : widened;
  }

  /// Whether the run would report no offset for a window that could have one.
  [[nodiscard]] bool lacks_offset(const Estimate& estimate) const {
    if (estimate.scout) return !stands_in(estimate);
    return estimate.open() && (escalation_.cull || !estimate.measured());
  }

  void escalate() {
    update_soundness(estimates_.end_row());
    grow();
    if (range_.is_open() && search_whole_range()) grow();
    if (escalation_.waves > 0 && send_scouts()) grow();
    if (escalation_.waves > 0 && prove_lone_windows(band_, escalation_)) grow();
    for (std::size_t k = 0; k < escalation_.larger.size(); ++k) {
      if (enlarge(k)) grow();
    }
  }

  /// Gives the chosen windows of the newest band their sites in `areas`. Returns whether any was chosen.
  template <class Choose>
  [[nodiscard]] bool choose_from(const SearchAreas& areas, Choose choose) {
    const auto mark = [&](Pixel place) {
      return place.row >= band_top_ && choose(estimates_.at(place)) ? std::optional(Site{}) : std::nullopt;
    };
    if (!band_.choose_sites(estimates_.end_row(), mark)) return false;
    band_.compare_with(areas, [](Site& site, const Site& placed) {
      site = placed;
      return true;
    });
    return true;
  }

  /// Searches the chosen sites, and returns whether that replaced any estimate.
  bool retry(Size window, CommonSearch common, const Verdict& replaces) {
    bool gained = false;
    band_.search(scene_.matching, window, common, [&](Pixel place, Outcome found) {
      Estimate& estimate = estimates_.at(place);
      if (found.match.status != Status::measured || !replaces(estimate, found)) return;
      const dsp::Vector change = dsp::Vector{found.match.down, found.match.across} - estimate.offset();
      estimate.proved = estimate.proved && longer(change) < kLeastStep;
      estimate.outcome = found;
      gained = true;
    });
    if (gained) update_soundness(estimates_.end_row());
    return gained;
  }

  /// Starts windows from their neighbours, in waves. Each wave reads only what the last one left, so the
  /// result does not depend on the order of the work.
  void grow() {
    const auto replaces = [&](Estimate& estimate, const Outcome& found) {
      // Two tries at one peak differ by rounding, and the device must not decide between them.
      constexpr float kBetter = 1.002F;
      if (!estimate.sound && !band_.breaks_tie(estimate, found)) return false;
      const bool scouted = estimate.scout && estimate.sound;
      if (scouted && escalation_.free_size && variance(found) > variance(estimate.outcome)) return false;
      const bool newly_bent =
          found.bent && !estimate.outcome.bent &&
          longer(dsp::Vector{found.match.down, found.match.across} - estimate.offset()) < 1;
      if (estimate.sound && !scouted && !newly_bent &&
          found.significance < kBetter * estimate.outcome.significance)
        return false;
      estimate.grown = estimate.grown || !estimate.sound || scouted;
      estimate.scout = false;
      estimate.overlap = 1;
      return true;
    };
    for (int wave = 0; wave < escalation_.waves; ++wave) {
      const bool any = band_.choose_sites(estimates_.end_row(), [&](Pixel place) -> std::optional<Site> {
        const Estimate& own = estimates_.at(place);
        std::optional<Start> start;
        if (own.open()) start = start_from_neighbours(estimates_, place);
        if (own.sound && own.overlap == 1 && (wave < 2 || own.scout)) start = start_afresh(estimates_, place);
        if (!start) return {};
        Site site = band_.site_at(start->shape, kGrowthReach);
        site.curved = start->curved;
        return site;
      });
      if (!any) return;
      band_.confine();
      if (band_.site_count() == 0) return;
      retry(grid_.window, {{kGrowthReach, kGrowthReach}}, replaces);
    }
  }

  bool search_whole_range() {
    // Fewer lost windows than would fill two of their own size could not be seen on binned images.
    constexpr Index kLeastWindows = 2;
    const auto lost = [&](const Estimate& estimate) { return lacks_offset(estimate); };
    if (!choose_from(range_.first(), lost)) return false;
    const Size cell{std::min(grid_.step.rows, grid_.window.rows),
                    std::min(grid_.step.cols, grid_.window.cols)};
    const Index count = band_.site_count();
    if (count * cell.area() < kLeastWindows * grid_.window.area() && 2 * count <= grid_.count.area())
      return false;
    const SearchAreas* areas = range_.second(band_.progress);
    if (areas == nullptr) return false;

    band_.compare_with(*areas, [](Site& site, const Site& placed) {
      const Rect tried = std::exchange(site, placed).lags();
      return !contains(tried, placed.lags());
    });
    return retry(grid_.window, areas->common(),
                 [&](Estimate& estimate, const Outcome& found) { return band_.breaks_tie(estimate, found); });
  }

  bool send_scouts() {
    const Size window = scout_window(grid_.window);
    if (window == grid_.window) return false;
    const SearchAreas& areas = range_.first();
    if (!choose_from(areas, [&](const Estimate& estimate) { return lacks_offset(estimate); })) return false;
    return retry(window, areas.common(), [](Estimate& estimate, Outcome& found) {
      estimate.failure = estimate.measured() ? Status::outlier : estimate.outcome.match.status;
      estimate.scout = true;
      estimate.grown = false;
      found.match.window = 1;
      return true;
    });
  }

  bool enlarge(std::size_t size) {
    constexpr float kLeastInner = 0.12F;  // This is half of what the middle has on even texture.
    const Size window = escalation_.larger[size];
    const SearchAreas& areas = range_.first();
    // A larger window may have the texture that a blank one lacks, but its offset would not be that place's.
    const bool any = choose_from(areas, [&](const Estimate& estimate) {
      return lacks_offset(estimate) || (!escalation_.free_size && estimate.outcome.blank);
    });
    if (!any) return false;
    return retry(window, areas.common(), [&](Estimate& estimate, Outcome& found) {
      if (escalation_.free_size && !(found.inner >= kLeastInner)) return false;
      estimate.scout = estimate.grown = false;
      estimate.overlap = static_cast<float>(grid_.window.area()) / static_cast<float>(window.area());
      const bool after_scout = escalation_.free_size && scout_window(grid_.window) != grid_.window;
      found.match.window = static_cast<std::uint8_t>(size + (after_scout ? 2 : 1));
      return true;
    });
  }

  Band band_;
  const Scene& scene_ = band_.scene;
  const Grid& grid_ = band_.grid();
  SearchRange& range_ = band_.range;
  Estimates& estimates_ = band_.estimates;
  const Escalation& escalation_;
  FieldSink& sink_;
  tbb::task_arena arena_;
  std::vector<Match> matches_[2];  ///< The rows that are being delivered, and the next.
  Index band_top_ = 0;
  SolverCounts counts_;
};

}  // namespace

std::vector<Size> window_sizes(Size window, const Escalation& escalation) {
  std::vector<Size> sizes{window};
  if (escalation.free_size && scout_window(window) != window) sizes.push_back(scout_window(window));
  sizes.insert(sizes.end(), escalation.larger.begin(), escalation.larger.end());
  return sizes;
}

Index solver_bytes(const Grid& grid, const Escalation& escalation, bool range_is_open) {
  const Index halos = 2 * halo_rows(grid, escalation);
  if (!has_later_sweeps(escalation, range_is_open))
    return std::min(halos, grid.count.rows) * grid.count.cols * Index{sizeof(Estimate)};
  return std::min(band_rows(grid, escalation) + halos, grid.count.rows) * grid.count.cols *
         (Index{sizeof(Estimate)} + (escalation.waves > 0 ? settling_bytes() : Index{2 * sizeof(Site)}));
}

SolverCounts solve(const Scene& scene, const Grid& grid, SearchRange& range, const Escalation& escalation,
                   Backend& backend, const Execution& execution, FieldSink& sink, const Progress& progress) {
  return Solver(scene, grid, range, escalation, backend, execution, sink).run(progress);
}

}  // namespace subpix::offsets
