// A model of the stage: what step it makes between two tiles, and how far it may miss.
#pragma once

#include <span>
#include <vector>

#include "stitch/match/match.h"
#include "subpix/stitch.h"

namespace subpix::stitch {

/// A step is a linear function of the layout's, plus backlash, plus in a grid whatever sets apart its line:
/// the seams between the same two rows, or the same two columns.
class Stage {
 public:
  /// The model starts from `axes`, give or take `reach` pixels. The layout and the links must outlive it.
  Stage(const Layout& layout, std::span<const Link> links, const Axes& axes, Offset reach);

  /// Fits the matches that were found, one for each link. Outliers have little say, and earlier fits have
  /// none.
  void fit(std::span<const Match> matches);

  [[nodiscard]] Offset place(Index tile) const { return axes_(layout_.place(tile)); }
  [[nodiscard]] Offset step(std::size_t link) const {
    return steady_step(link) + line_offsets_[lines_[link]];
  }
  /// The true step is seldom further from step() than this.
  [[nodiscard]] Offset tolerance(std::size_t link) const;
  /// Whether enough seams are matched for the tolerance to be measured. Until then it is the survey's reach.
  [[nodiscard]] bool knows_tolerance() const;
  [[nodiscard]] bool has_stated_positions() const { return !layout_.is_grid(); }
  /// Whether a shift is further from step() than a working stage ever strays.
  [[nodiscard]] bool is_astray(std::size_t link, Offset shift) const;
  /// The standard deviation of a step about step(), on the worse axis. It is 0 until the tolerance is known.
  [[nodiscard]] double sigma() const;

  [[nodiscard]] StageModel describe(std::span<const Match> matches) const;

 private:
  [[nodiscard]] Offset reversal(std::size_t link) const;
  [[nodiscard]] Offset steady_step(std::size_t link) const {
    return layout_.step(links_[link], axes_) + backlash_ * reversal(link);
  }
  [[nodiscard]] std::vector<std::size_t> voters(std::span<const Match> matches,
                                                const std::vector<std::size_t>& found) const;
  void fit_steps(std::span<const Match> matches, const std::vector<std::size_t>& found, int axis);
  void shrink_to_stated(std::span<const Match> matches, const std::vector<std::size_t>& found);
  void fit_lines(std::span<const Match> matches, const std::vector<std::size_t>& found, int axis);

  const Layout& layout_;
  std::span<const Link> links_;
  Axes surveyed_;
  Offset reach_;
  std::vector<Offset> passes_;      ///< For each tile and axis of the layout, 1 if it was reached backward.
  std::vector<std::size_t> lines_;  ///< The line that each link belongs to.

  Axes axes_;
  Offset backlash_;
  std::vector<Offset> line_offsets_;
  std::vector<Index> line_counts_;  ///< The number of matches in each line.
  Offset spread_;                   ///< The standard deviation of a step about steady_step().
  /// The standard deviation of a step about step().
  Offset repeatability_;
  Index fitted_ = 0;
};

}  // namespace subpix::stitch
