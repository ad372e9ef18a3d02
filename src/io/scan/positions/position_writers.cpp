#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <numeric>
#include <set>

#include "io/scan/layouts/listing.h"
#include "io/staging/output_names.h"
#include "io/staging/staged_file.h"
#include "io/text_file.h"
#include "subpix/error.h"
#include "subpix/io/position_files.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;

/// Whether a name needs "./" before it. Spreadsheets take a leading =, +, - or @ for a formula and 001 for a
/// number, Fiji takes #, dim and multiseries for a comment or a setting, and readers trim blanks.
bool needs_prefix(std::string_view name) {
  const std::string lower = lower_case(name);
  return name.find_first_of("=+-@ \t#") == 0 || lower.starts_with("dim") ||
         lower.starts_with("multiseries") || to_number(name);
}

/// Returns the tiles' names as a file at `path` must give them. Throws InputError for one that holds a
/// character of `forbidden`, or that no reader would get back.
std::vector<TileName> names_from(const std::string& path, const ScanFiles& scan, std::string_view forbidden) {
  // Links are resolved, since ".." leads out of a folder's real place.
  const auto real_folder = [](const std::string& file) {
    return fs::weakly_canonical(fs::absolute(file).parent_path());
  };
  const fs::path here = real_folder(path);
  std::map<fs::path, fs::path> routes;
  std::vector<TileName> names = scan.names;
  for (TileName& tile : names) {
    if (const fs::path file = tile.path; !file.empty()) {
      fs::path& route = routes[file.parent_path()];
      if (route.empty()) route = real_folder(file).lexically_relative(here);
      tile.name = route == "." ? file.filename() : route / file.filename();
    }
    if (needs_prefix(tile.name)) tile.name.insert(0, "./");

    const char* cause = tile.name.find_first_of("\r\n") != std::string::npos      ? "a line break"
                        : tile.name.find_first_of(forbidden) != std::string::npos ? "a semicolon"
                        : trimmed(tile.name) != tile.name                         ? "a blank at its end"
                                                                                  : nullptr;
    if (cause == nullptr) continue;
    std::ranges::replace_if(
        tile.name, [](char c) { return c == '\r' || c == '\n'; }, ' ');
    throw InputError(
        fmt::format("{}: this format cannot hold the name '{}', which has {}", path, tile.name, cause));
  }
  return names;
}

bool has_series(const std::vector<TileName>& names) {
  return std::ranges::any_of(names, [](const TileName& name) { return name.series.has_value(); });
}

/// Any delimiter is quoted, since spreadsheets differ in the one that they split at.
std::string csv_field(const std::string& text) {
  if (text.find_first_of(",;\t|\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string series_field(const TileName& name) {
  return name.series ? fmt::to_string(*name.series) : "";
}

/// Gives four decimals, which is far below a position's error, or an empty string for NaN.
std::string decimal(double value) {
  if (!std::isfinite(value)) return "";
  return fmt::format("{:.4f}", std::abs(value) < 5e-5 ? 0.0 : value);
}

std::string csv_text(const std::vector<Tile>& tiles, const std::vector<TileName>& names,
                     std::span<const Point> positions) {
  const bool cells = !tiles.empty() && tiles[0].cell;
  const bool series = has_series(names);
  std::string text = fmt::format("file,x,y{}{}\n", cells ? ",row,col" : "", series ? ",series" : "");
  for (std::size_t k = 0; k < tiles.size(); ++k) {
    text += fmt::format("{},{},{}", csv_field(names[k].name), decimal(positions[k].col),
                        decimal(positions[k].row));
    if (cells) text += fmt::format(",{},{}", tiles[k].cell->row, tiles[k].cell->col);
    if (series) text.append(",").append(series_field(names[k]));
    text += '\n';
  }
  return text;
}

std::string mist_text(const std::vector<Tile>& tiles, const std::vector<TileName>& names,
                      std::span<const Point> positions, std::span<const Seam> seams) {
  // As in MIST, `corr` is the better of a tile's west and north scores, and -1 if it has neither.
  std::vector<double> corr(tiles.size(), -1);
  for (const Seam& seam : seams) {
    if (seam.matched()) corr.at(seam.second) = std::fmax(corr.at(seam.second), seam.score);
  }
  std::vector<std::size_t> order(tiles.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t k) { return std::pair(tiles[k].cell->row, tiles[k].cell->col); });
  std::string text;
  for (const std::size_t k : order) {
    text += fmt::format("file: {}; corr: {:.10f}; position: ({}, {}); grid: ({}, {});\n", names[k].name,
                        corr[k], std::llround(positions[k].col), std::llround(positions[k].row),
                        tiles[k].cell->col, tiles[k].cell->row);
  }
  return text;
}

std::string fiji_text(const std::vector<TileName>& names, std::span<const Point> positions) {
  const bool series = has_series(names);
  std::string text = fmt::format("dim = 2\n{}\n", series ? "multiseries = true\n" : "");
  for (std::size_t k = 0; k < names.size(); ++k) {
    text += fmt::format("{}; {}; ({}, {})\n", names[k].name,
                        series ? fmt::to_string(names[k].series.value_or(0)) : "", decimal(positions[k].col),
                        decimal(positions[k].row));
  }
  return text;
}

/// Checks that MIST's format can hold the scan, and counts its cells from 0 as MIST does.
void fit_to_mist(const std::string& path, const ScanFiles& scan, std::vector<Tile>& tiles) {
  std::set<std::string> files;
  for (std::size_t k = 0; k < tiles.size(); ++k) {
    if (!tiles[k].cell)
      throw InputError(path + ": MIST's format needs rows and columns, which the layout lacks");
    if (files.insert(scan.names[k].path).second) continue;
    throw InputError(
        fmt::format("{}: MIST's format cannot tell apart the series of {}", path, scan.names[k].name));
  }
  // Only a CSV may count from elsewhere. A sub-grid keeps its place in the whole.
  if (scan.format != kCsvFormat || scan.cropped) return;
  const Rect bounds = cell_bounds(tiles);
  for (Tile& tile : tiles) tile.cell = {tile.cell->row - bounds.row, tile.cell->col - bounds.col};
}

/// Throws InputError if the name's ending promises another format than the text that the file will hold.
void require_fitting_name(const std::string& path, PositionFormat format) {
  const std::string ending = lower_case(fs::path(path).extension().native());
  const bool csv = format == PositionFormat::csv;
  if (ending == ".txt" || (csv && ending == ".csv") || !(names_other_format(path) || names_tiff(path)))
    return;
  throw InputError(fmt::format("{}: would hold {}, which a {} file does not; end its name in {}", path,
                               csv                              ? "CSV"
                               : format == PositionFormat::mist ? "MIST's text"
                                                                : "Fiji's text",
                               ending, csv ? ".csv" : ".txt"));
}

}  // namespace

ScanTextFile::ScanTextFile(const std::string& path, PositionFormat format, bool overwrite) {
  require_fitting_name(path, format);
  file_ = std::make_unique<StagedFile>(path, overwrite);
}

ScanTextFile::~ScanTextFile() = default;

void ScanTextFile::save(const std::string& text) {
  file_->write(text);
}

void ScanTextFile::commit() {
  file_->commit();
}

PositionsWriter::PositionsWriter(const std::string& path, PositionFormat format, const ScanFiles& scan,
                                 bool overwrite)
    : ScanTextFile(path, format, overwrite),
      format_(format),
      tiles_(scan.tiles),
      names_(names_from(path, scan, format == PositionFormat::csv ? "" : ";")) {
  if (format == PositionFormat::mist) fit_to_mist(path, scan, tiles_);
}

void PositionsWriter::write(std::span<const Point> positions, std::span<const Seam> seams) {
  if (positions.size() != tiles_.size()) {
    throw InputError(fmt::format("there are {} positions for {} tiles", positions.size(), tiles_.size()));
  }
  save(format_ == PositionFormat::csv    ? csv_text(tiles_, names_, positions)
       : format_ == PositionFormat::mist ? mist_text(tiles_, names_, positions, seams)
                                         : fiji_text(names_, positions));
}

SeamsWriter::SeamsWriter(const std::string& path, const ScanFiles& scan, bool overwrite)
    : ScanTextFile(path, PositionFormat::csv, overwrite), names_(names_from(path, scan, "")) {}

void SeamsWriter::write(std::span<const Seam> seams) {
  const bool series = has_series(names_);
  std::string text =
      fmt::format("first,second,status,shift_x,shift_y,score,significance,sigma,residual_x,residual_y{}\n",
                  series ? ",first_series,second_series" : "");
  for (const Seam& seam : seams) {
    const TileName& first = names_.at(seam.first);
    const TileName& second = names_.at(seam.second);
    text += fmt::format("{},{},{}", csv_field(first.name), csv_field(second.name), to_string(seam.status));
    for (const double value : {seam.shift.across, seam.shift.down, seam.score, seam.significance, seam.sigma,
                               seam.residual.across, seam.residual.down}) {
      text.append(",").append(decimal(value));
    }
    if (series) text += fmt::format(",{},{}", series_field(first), series_field(second));
    text += '\n';
  }
  save(text);
}

}  // namespace subpix::io
