#include "workflow/stitch/steps.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "subpix/io/position_files.h"

namespace subpix::workflow {
namespace {

void turn(std::vector<Point>& positions, const Orientation& orientation) {
  for (Point& position : positions) {
    if (orientation.swapped) std::swap(position.row, position.col);
    if (orientation.flipped_down) position.row = -position.row;
    if (orientation.flipped_across) position.col = -position.col;
  }
  const double top = std::ranges::min(positions, {}, &Point::row).row;
  const double left = std::ranges::min(positions, {}, &Point::col).col;
  for (Point& position : positions) position = {position.row - top, position.col - left};
}

/// A search holds two whole tiles and their spectra, where the mosaic can read a tile in parts.
bool can_search(const std::vector<Tile>& tiles, const Execution& execution) {
  constexpr Index kBytesPerPixel = 40;
  constexpr Index kMostBytes = Index{1} << 30;
  const Index bytes = execution.memory > 0 ? std::min(execution.memory, kMostBytes) : kMostBytes;
  return tiles.size() > 1 && std::ranges::all_of(tiles, [&](const Tile& tile) {
           return std::max(tile.size.rows, tile.size.cols) <= kMaxTileSide &&
                  tile.size.area() <= bytes / kBytesPerPixel;
         });
}

}  // namespace

std::vector<Point> reuse_positions(const std::string& path, const io::ScanFiles& scan,
                                   const TileReader& channel, const Execution& execution,
                                   const Progress& progress, SummaryDraft& summary) {
  // Tiles that overlap may be laid side by side on purpose, which stretches the steps by up to this share.
  constexpr double kOffScale = 0.3;
  io::SavedPositions saved;
  with_option_context("reuse", [&] { saved = io::read_positions(path, scan); });
  summary.add_line(
      "positions",
      "from " + path + (saved.by_cell ? ", paired by row and column since no name matches" : ""));
  summary.json["reuse"] = {
      {"file", path}, {"paired_by", saved.by_cell ? "cell" : "name"}, {"scale", to_json(saved.scale)}};
  for (const std::string& warning : saved.warnings) summary.warn(warning, Diagnostic::Code::assumption);
  if (saved.scale != Offset{1, 1}) {
    summary.add_line(
        "scaled",
        fmt::format("by {:.4g} down and {:.4g} across, since these tiles have pixels of another size",
                    saved.scale.down, saved.scale.across));
  }
  if (!can_search(scan.tiles, execution)) return saved.positions;

  std::vector<Tile> tiles = scan.tiles;
  for (std::size_t k = 0; k < tiles.size(); ++k) tiles[k].stage = saved.positions[k];
  const SurveyResult survey = StitchPlan({}, {{Device::Kind::cpu}, execution.threads, execution.memory})
                                  .survey(tiles, channel, progress);
  if (survey.orientation != Orientation{}) {
    turn(saved.positions, survey.orientation);
    summary.warn(fmt::format("the axes of {} are {}; its positions were turned to fit", path,
                             axes_in_words(survey.orientation, true)));
  }
  if (std::abs(survey.scale - 1) > kOffScale) {
    summary.warn(
        fmt::format("the tiles lie {:.3f} times as far apart as {} puts them; its positions may be in "
                    "another unit, or in pixels of another size",
                    survey.scale, path));
  }
  return saved.positions;
}

}  // namespace subpix::workflow
