// A seam shows in three ways: as a run of blank rows, as a step in the centroid modulo one cycle, and as two
// neighbouring rows that have nothing in common. The centroid often falls by nearly whole cycles, so no one
// of these is enough. In a narrow image the third is faint, unless rows are predicted from several others.
#include "bursts/seams.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <tuple>

#include "bursts/swath.h"

namespace subpix::bursts {
namespace {

// The centroid is compared over this many rows to each side of a possible seam.
constexpr Index kSideRows = 64;
constexpr Index kLeastSideRows = 16;
// The natural logarithm of the odds that a seam needs if it may be at any row, or if its row is foretold.
constexpr double kSureOdds = 14;
constexpr double kLikelyOdds = 2;
// Prediction alone must give a clean break this much of that.
constexpr double kCleanOdds = 7;
// The scene alone can move the centroid by this many cycles per row.
constexpr double kSceneStep = 0.04;
// Sentinel-1 leaves about 50 blank rows between bursts, and resampling adds a kernel's length.
constexpr Index kLeastBlankRows = 32;
constexpr Index kMostBlankRows = 80;

struct Evidence {
  double odds = 0;  ///< The natural logarithm of how much better a seam explains the products than none does.
  double step = 0;  ///< The size of the centroid's step, modulo one cycle per row.
  /// Whether prediction fails here, and at neither neighbour. A flawed row breaks it on both of its sides.
  bool clean = false;
};

struct Seam {
  Index row = 0;
  Evidence evidence;
  bool blank = false;
};

class SeamFinder {
 public:
  SeamFinder(std::span<const Strip> strips, const Predictions& predictions, Index rows, double rate)
      : strips_(strips), predictions_(predictions), rows_(rows), rate_(std::abs(rate)) {
    for (Index y = 0; y + 1 < rows; ++y) {
      if (std::ranges::none_of(strips, [y](const Strip& strip) { return strip.sum({y, y + 1}).count > 0; }))
        continue;
      if (runs_.empty() || runs_.back().end != y) runs_.push_back({y, y});
      runs_.back().end = y + 1;
    }
  }

  [[nodiscard]] std::vector<Piece> pieces() const {
    const std::vector<Seam> seams = without_needless(strongest(candidates()));
    std::vector<Piece> all;
    for (std::size_t k = 0; k <= seams.size(); ++k) divide(between(seams, k, k), all);
    return all;
  }

 private:
  [[nodiscard]] double sweep(Index rows) const { return rate_ * static_cast<double>(rows); }

  /// The rows from the seam before `first` to the seam `last`. The image's edges stand in for missing ones.
  [[nodiscard]] RowSpan between(const std::vector<Seam>& seams, std::size_t first, std::size_t last) const {
    return {first > 0 ? seams[first - 1].row : 0, last < seams.size() ? seams[last].row : rows_};
  }

  /// The run of products that holds product y, or null if that is blank.
  [[nodiscard]] const RowSpan* run_of(Index y) const {
    const auto run = std::ranges::upper_bound(runs_, y, {}, &RowSpan::end);
    return run != runs_.end() && run->first <= y ? &*run : nullptr;
  }

  /// The blank rows after a run.
  [[nodiscard]] RowSpan gap_after(std::size_t run) const {
    return {runs_[run].end + 1, runs_[run + 1].first};
  }

  /// Weighs a seam between two sets of products. `across` holds the one that spans it, unless that is blank.
  [[nodiscard]] Evidence weigh(RowSpan above, RowSpan across, RowSpan below) const {
    Evidence evidence;
    double agreement = 0;
    double most_agreement = 0;
    double likeness = 0;
    double chance_likeness = 0;
    for (const Strip& strip : strips_) {
      const ProductSum a = strip.sum(above);
      const ProductSum b = strip.sum(below);
      const ProductSum link = strip.sum(across);
      if (a.count == 0 || b.count == 0) continue;
      const double apart = std::abs(a.value) + std::abs(b.value);
      const double correlation = apart / (a.count + b.count);
      evidence.odds +=
          correlation * (2 * (apart - std::abs(a.value + b.value + link.value)) + correlation * link.count);
      agreement += (b.value * std::conj(a.value)).real();
      most_agreement += std::abs(a.value) * std::abs(b.value);
      const std::complex<double> usual = (a.value + b.value) / (a.count + b.count);
      likeness += (link.value * std::conj(usual)).real();
      chance_likeness += link.count * std::norm(usual) / 2;
    }
    // Rows that plainly resemble each other are of one burst, whatever the centroid does around them.
    if (likeness > 4 * std::sqrt(chance_likeness) || most_agreement == 0) return {};
    evidence.step = std::acos(std::clamp(agreement / most_agreement, -1.0, 1.0)) / (2 * std::numbers::pi);
    return evidence;
  }

  /// Weighs a seam just above a row that lies within a run.
  [[nodiscard]] Evidence weigh(const RowSpan& run, Index row) const {
    if (std::min(row - 1 - run.first, run.end - row) < kLeastSideRows) return {};
    Evidence evidence = weigh({std::max(row - 1 - kSideRows, run.first), row - 1}, {row - 1, row},
                              {row, std::min(row + kSideRows, run.end)});
    const auto& [from_above, from_below] = predictions_;
    const auto mean = [](const Strip& side, Index first) {
      const ProductSum sum = side.sum({first, first + kLeastSideRows});
      return std::max(sum.value.real(), 0.0) / std::max(sum.count, 1.0);
    };
    const double usual = std::min(mean(from_above, row - 1 - kLeastSideRows), mean(from_below, row));
    const auto unforetold = [usual](const Strip& side, Index y) {
      const ProductSum link = side.sum({y - 1, y});
      return usual * (usual * link.count - 2 * link.value.real());
    };
    const double down = unforetold(from_above, row);
    const double up = unforetold(from_below, row);
    const double own = (down + up) / 2;
    const bool alone =
        std::max(unforetold(from_above, row - 1), unforetold(from_below, row + 1)) < -kLikelyOdds;
    evidence.odds += alone ? own : std::min({down, up, 0.0});
    evidence.clean = alone && own > kCleanOdds;
    return evidence;
  }

  /// The row of the likeliest clean break well within these rows, if there is any.
  [[nodiscard]] std::optional<Index> clean_break(RowSpan span) const {
    std::optional<Index> best;
    double most = kCleanOdds;
    for (Index row = span.first + kLeastRows; row <= span.end - kLeastRows; ++row) {
      const RowSpan* run = run_of(row - 1);
      if (const Evidence own = run != nullptr ? weigh(*run, row) : Evidence{}; own.clean && own.odds > most) {
        best = row;
        most = own.odds;
      }
    }
    return best;
  }

  /// The lengths of equal whole bursts into which these rows could be divided.
  [[nodiscard]] std::vector<Index> even_lengths(RowSpan span) const {
    std::vector<Index> lengths;
    for (Index count = 2; sweep(span.rows() / count) >= kLeastSweep; ++count) {
      const Index length = span.rows() / count;
      if (span.rows() % count == 0 && sweep(length) <= kMostSweep && length >= kLeastRows)
        lengths.push_back(length);
    }
    return lengths;
  }

  /// A product's bursts are equally long, which places a seam better than the middle of a gap does.
  [[nodiscard]] Index seam_within(RowSpan gap) const {
    for (const Index length : even_lengths({0, rows_})) {
      if (const Index row = gap.end / length * length; row >= gap.first) return row;
    }
    return (gap.first + gap.end) / 2;
  }

  [[nodiscard]] std::vector<Seam> candidates() const {
    std::vector<Seam> all;
    for (std::size_t k = 0; k < runs_.size(); ++k) {
      const RowSpan& run = runs_[k];
      for (Index row = run.first; row < run.end; ++row) {
        if (const Evidence own = weigh(run, row); own.odds > kSureOdds) all.push_back({row, own});
      }
      if (k + 1 == runs_.size()) break;
      const RowSpan& next = runs_[k + 1];
      const RowSpan gap = gap_after(k);
      const Evidence own = weigh({std::max(run.end - kSideRows, run.first), run.end}, {},
                                 {next.first, std::min(next.first + kSideRows, next.end)});
      // The error of the rate adds to the step across a long gap.
      const bool steps = own.odds > kSureOdds && own.step > 0.1 + 1e-4 * static_cast<double>(gap.rows());
      if (steps || (gap.rows() >= kLeastBlankRows && gap.rows() <= kMostBlankRows))
        all.push_back({seam_within(gap), own, true});
    }
    return all;
  }

  /// Keeps the best of any seams that are too close to have a burst between them, and puts them in order.
  [[nodiscard]] std::vector<Seam> strongest(std::vector<Seam> all) const {
    std::ranges::stable_sort(all, std::greater{}, [](const Seam& seam) {
      return std::tuple(seam.blank, seam.evidence.clean, seam.evidence.odds);
    });
    std::vector<Seam> kept;
    for (const Seam& seam : all) {
      const auto crowds = [&](const Seam& other) {
        const Index apart = std::abs(other.row - seam.row);
        return apart < kLeastRows || sweep(apart) < kLeastSweep;
      };
      if (std::ranges::none_of(kept, crowds)) kept.push_back(seam);
    }
    std::ranges::sort(kept, {}, &Seam::row);
    return kept;
  }

  /// Drops the seams that show no step or clean break, and lie within what could be one burst. They are flaws
  /// in the data.
  [[nodiscard]] std::vector<Seam> without_needless(std::vector<Seam> seams) const {
    for (std::size_t k = 0; k < seams.size();) {
      const Piece joined = piece(between(seams, k, k + 1));
      const bool needless = !seams[k].evidence.clean && seams[k].evidence.step < kSceneStep &&
                            sweep(joined.rows.rows()) <= kMostSweep &&
                            (!seams[k].blank || (joined.blank_above && joined.blank_below));
      if (needless) {
        seams.erase(seams.begin() + static_cast<Index>(k));
      } else {
        ++k;
      }
    }
    return seams;
  }

  [[nodiscard]] Piece piece(RowSpan span) const {
    return {span, run_of(span.first) == nullptr, run_of(span.end - 2) == nullptr};
  }

  /// Adds these rows to `all`. If they are too many for one burst, weaker evidence of a seam is accepted.
  void divide(RowSpan span, std::vector<Piece>& all) const {
    if (sweep(span.rows()) <= kMostSweep) return all.push_back(piece(span));
    for (const Index length : even_lengths(span)) {
      bool likely = true;
      for (Index row = span.first + length; likely && row < span.end; row += length) {
        const RowSpan* run = run_of(row - 1);
        likely = run == nullptr || weigh(*run, row).odds > kLikelyOdds;
      }
      if (!likely) continue;
      for (Index row = span.first; row < span.end; row += length) all.push_back(piece({row, row + length}));
      return;
    }
    std::optional<RowSpan> longest;
    for (std::size_t k = 0; k + 1 < runs_.size(); ++k) {
      const RowSpan gap = gap_after(k);
      if (std::min(gap.first - span.first, span.end - gap.end) >= kLeastRows &&
          gap.rows() >= (longest ? longest->rows() : kLeastBlankRows))
        longest = gap;
    }
    const std::optional<Index> seam = longest ? seam_within(*longest) : clean_break(span);
    if (!seam) return all.push_back(piece(span));
    divide({span.first, *seam}, all);
    divide({*seam, span.end}, all);
  }

  std::span<const Strip> strips_;
  const Predictions& predictions_;
  Index rows_;
  double rate_;
  std::vector<RowSpan> runs_;  ///< The runs of products that are not blank.
};

}  // namespace

std::vector<Piece> cut_at_seams(std::span<const Strip> strips, const Predictions& predictions, Index rows,
                                double rate) {
  return SeamFinder(strips, predictions, rows, rate).pieces();
}

}  // namespace subpix::bursts
