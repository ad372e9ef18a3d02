#include "stitch_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>
#include <utility>

#include "files.h"
#include "stitch_summary.h"
#include "subpix/io/mosaic_file.h"
#include "subpix/io/position_files.h"

namespace subpix::cli {
namespace {

namespace fs = std::filesystem;

std::string with_time(std::string name, int time, std::size_t digits) {
  while (name.size() > 1 && name.ends_with('/')) name.pop_back();
  fs::path stem = fs::path(name).replace_extension();
  if (stem.extension() == ".ome" || stem.extension() == ".OME") stem.replace_extension();
  return name.insert(stem.native().size(), fmt::format("-t{:0{}}", time, digits));
}

/// Through links. The folder must exist, but the file need not.
bool lies_in(const std::string& file, const std::string& folder) {
  std::error_code error;
  const fs::path outer = fs::canonical(folder, error);
  if (error) return false;
  const fs::path inner = fs::weakly_canonical(fs::absolute(file), error);
  return std::mismatch(outer.begin(), outer.end(), inner.begin(), inner.end()).first == outer.end();
}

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

std::vector<std::string> OutputNames::results() const {
  std::vector<std::string> names{mosaic, positions, mist, fiji, seams};
  std::erase(names, "");
  return names;
}

std::vector<std::string> OutputNames::all() const {
  std::vector<std::string> names = results();
  report.add_to(names);
  std::erase(names, "");
  return names;
}

OutputNames OutputNames::for_slice(int time, int last) const {
  OutputNames names = *this;
  for (std::string* name : {&names.mosaic, &names.positions, &names.mist, &names.fiji, &names.seams,
                            &names.report.page, &names.report.preview}) {
    if (!name->empty()) *name = with_time(*name, time, std::to_string(last).size());
  }
  return names;
}

void OutputNames::check(bool overwrite) const {
  check_outputs(all(), overwrite);
  if (!mosaic.empty()) io::check_mosaic_name(mosaic, overwrite);
  for (const std::string& name : all()) {
    if (name != mosaic && lies_in(name, mosaic))
      throw InputError(fmt::format("{}: lies in {}, which is to be replaced", name, mosaic));
  }
}

void OutputNames::protect(const std::vector<std::string>& inputs) const {
  std::error_code absent;
  for (const std::string& output : all()) {
    const fs::file_status status = fs::status(output, absent);
    if (!fs::exists(status)) continue;
    protect_inputs({output}, {files_as_frame(inputs)});
    if (output != mosaic || !fs::is_directory(status)) continue;
    for (const std::string& input : inputs) {
      if (lies_in(input, output))
        throw InputError(fmt::format("{}: cannot be replaced, since it holds the input {}", output, input));
    }
  }
}

std::string find_reused(const std::string& name, std::optional<int> time) {
  std::error_code absent;
  if (name.empty() || !time || fs::exists(name, absent)) return name;
  // The run that wrote them may have had more slices, and so more digits.
  for (std::size_t digits = 1; digits <= std::numeric_limits<int>::digits10; ++digits) {
    if (std::string own = with_time(name, *time, digits); fs::exists(own, absent)) return own;
  }
  throw OptionError("reuse", fmt::format("neither {} nor {} exists", name, with_time(name, *time, 1)));
}

std::vector<Point> reuse_positions(const std::string& path, const io::ScanFiles& scan,
                                   const TileReader& channel, const Execution& execution,
                                   const Progress& progress, Summary& summary) {
  // Tiles that overlap may be laid side by side on purpose, which stretches the steps by up to this share.
  constexpr double kOffScale = 0.3;
  io::SavedPositions saved;
  blame("reuse", [&] { saved = io::read_positions(path, scan); });
  summary.add_line(
      "positions",
      "from " + path + (saved.by_cell ? ", paired by row and column since no name matches" : ""));
  summary.json["reuse"] = {
      {"file", path}, {"paired_by", saved.by_cell ? "cell" : "name"}, {"scale", to_json(saved.scale)}};
  summary.warnings.insert(summary.warnings.end(), saved.warnings.begin(), saved.warnings.end());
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
    summary.warnings.push_back(fmt::format("the axes of {} are {}; its positions were turned to fit", path,
                                           axes_in_words(survey.orientation, true)));
  }
  if (std::abs(survey.scale - 1) > kOffScale) {
    summary.warnings.push_back(
        fmt::format("the tiles lie {:.3f} times as far apart as {} puts them; its positions may be in "
                    "another unit, or in pixels of another size",
                    survey.scale, path));
  }
  return saved.positions;
}

}  // namespace subpix::cli
