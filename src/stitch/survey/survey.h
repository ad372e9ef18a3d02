// Learns from a sample of pairs how the layout lies in the images, so that the rest need only their strips.
#pragma once

#include <array>
#include <utility>

#include "stitch/match/match.h"
#include "subpix/stitch.h"

namespace subpix::stitch {

class Survey {
 public:
  /// The most strength that one match counts for.
  static constexpr double kAmpleStrength = 3;

  /// Lengths in `options` are in the layout's pixels.
  Survey(Searcher& searcher, const StitchOptions& options);

  /// Samples more pairs, until each axis has three that agree, or `most` of its pairs have been tried.
  void sample(Index most);

  /// The mean strength over the pairs tried, in which only matches that agree with axes() count.
  [[nodiscard]] double success() const;
  /// Whether most pairs correlate well somewhere, so that noise is not why they fail.
  [[nodiscard]] bool looks_sharp() const;
  [[nodiscard]] const Axes& axes() const { return axes_; }
  [[nodiscard]] Offset step(const Link& link) const { return layout_.step(link, axes_); }
  /// How far from what step() predicts a match should be sought, in pixels.
  [[nodiscard]] Offset reach() const;
  /// Whether the step along one of the layout's axes was stated, or seen in the sample.
  [[nodiscard]] bool knows(int axis) const { return stated(axis) || axis_samples_.at(axis).adopted; }
  /// Whether no step was stated, and most pairs match in several places. Seams may then all be a period off.
  [[nodiscard]] bool is_ambiguous(int axis) const;
  /// Whether several of the pairs match in more than one place.
  [[nodiscard]] bool saw_repeats() const;
  [[nodiscard]] SurveyResult result() const;

  /// Forgets what it had learnt of an axis, unless the seams that are matched in the end bear it out. Returns
  /// whether it forgot anything.
  bool retract(std::span<const Link> links, std::span<const Match> matches);

 private:
  /// The links along one of the layout's axes, and what has been learnt from them.
  struct AxisSample {
    std::vector<Link> links;  ///< The links, in the order in which to try them.
    std::vector<Match> matches;
    /// The indices of the largest set of matches that agree on the axis.
    std::vector<std::size_t> agreeing;
    bool adopted = false;  ///< Whether those matches have set the axis.
    double strength = 0;   ///< The sum of their strengths.
    Offset scatter;        ///< The furthest that one of them lies from their median, in pixels.
  };

  /// The numbers of good matches on an axis that have a rival, and that have none.
  [[nodiscard]] std::pair<Index, Index> repeating_and_clear(int axis) const;
  [[nodiscard]] bool stated(int axis) const;
  [[nodiscard]] Axes assumed_axes() const;
  [[nodiscard]] bool surprising(const Link& link, Offset shift) const;
  [[nodiscard]] bool is_unusual(const Link& link, Offset shift) const;
  [[nodiscard]] bool has_quorum(int axis, std::size_t seams) const;
  [[nodiscard]] std::vector<Match> search(std::span<const Link> links, const Boxes& boxes) const;
  [[nodiscard]] Axes voted_orientation() const;
  void fit_axis(int axis);
  void fit_axes();
  void try_more(int axis, Index count);

  Searcher& searcher_;
  const Layout& layout_;
  StitchOptions options_;
  std::array<AxisSample, 2> axis_samples_;
  Axes axes_;
};

/// The shifts at which a neighbour on the side `direction` overlaps by up to about a third. With `slices`, it
/// is one slice of those depths.
[[nodiscard]] Rect side_shifts(Size tile, Offset direction, int slice = 0, int slices = 1);

}  // namespace subpix::stitch
