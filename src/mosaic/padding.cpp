#include "mosaic/padding.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "core/portable.h"
#include "core/rect.h"
#include "dsp/cpu/decode.h"

namespace subpix::mosaic {
namespace {

/// The top, bottom, left and right lines of an area.
std::array<Rect, 4> sides_of(const Rect& area) {
  return {Rect{area.row, area.col, 1, area.cols}, Rect{area.end_row() - 1, area.col, 1, area.cols},
          Rect{area.row, area.col, area.rows, 1}, Rect{area.row, area.end_col() - 1, area.rows, 1}};
}

std::vector<double> line_of(const ImageSource& tile, const Rect& line) {
  std::vector<double> values(line.area());
  Buffer<std::uint8_t> scratch;
  dsp::cpu::decode_area<double>(tile, line, {values.data(), line.cols, line}, {}, scratch);
  return values;
}

/// Returns a tile's outermost pixels, one side after another.
std::vector<double> edge_of(const ImageSource& tile) {
  std::vector<double> edge;
  for (const Rect& side : sides_of(whole(tile.info().size))) {
    const std::vector<double> values = line_of(tile, side);
    edge.insert(edge.end(), values.begin(), values.end());
  }
  return edge;
}

/// Whether enough of the outermost pixels are blank for a tile to be padded. One short side is enough.
bool is_enough(Index blank, std::span<const double> edge) {
  constexpr double kLeastShare = 0.1;
  return static_cast<double>(blank) >= kLeastShare * static_cast<double>(edge.size());
}

/// Returns the value other than zero that fills most of the edge, in runs too long for noise to make.
std::optional<double> value_along(std::span<const double> edge) {
  constexpr Index kLeastRun = 16;
  std::map<double, Index> counts;
  for (auto run = edge.begin(); run != edge.end();) {
    const auto end = std::find_if(run + 1, edge.end(), [&](double value) { return value != *run; });
    if (end - run >= kLeastRun && *run != 0) counts[*run] += end - run;
    run = end;
  }
  const auto most = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  if (most == counts.end() || !is_enough(most->second, edge)) return {};
  return most->first;
}

/// Whether a tile is made of flat patches, as labels and drawings are, so that a flat rim means nothing.
bool is_patchwork(const ImageSource& tile, double blank) {
  constexpr double kMostRepeated = 0.8;
  const Size size = tile.info().size;
  for (const bool across : {false, true}) {
    double repeated = 0;
    double all = 0;
    for (const Index quarter : {1, 2, 3}) {
      const std::vector<double> line = line_of(tile, across ? Rect{quarter * size.rows / 4, 0, 1, size.cols}
                                                            : Rect{0, quarter * size.cols / 4, size.rows, 1});
      for (std::size_t k = 1; k < line.size(); ++k) {
        if (line[k] == blank || line[k] == 0) continue;
        repeated += static_cast<double>(line[k] == line[k - 1]);
        ++all;
      }
    }
    if (repeated > kMostRepeated * all) return true;
  }
  return false;
}

/// How far the blank run reaches in from one side, for each of the lines that hold some picture.
struct Depth {
  Index line;
  Index pixels;
};

/// Returns the greatest convex profile that is nowhere deeper than this one.
std::vector<Depth> convex_within(std::span<const Depth> depths) {
  std::vector<Depth> corners;
  for (const Depth& next : depths) {
    while (corners.size() >= 2) {
      const Depth& a = corners[corners.size() - 2];
      const Depth& b = corners.back();
      if ((b.pixels - a.pixels) * (next.line - a.line) < (next.pixels - a.pixels) * (b.line - a.line)) break;
      corners.pop_back();
    }
    corners.push_back(next);
  }
  std::vector<Depth> convex(depths.begin(), depths.end());
  std::size_t k = 0;
  for (Depth& depth : convex) {
    if (depth.line == corners[k].line) continue;
    const Depth& a = corners[k];
    const Depth& b = corners[k + 1];
    // Rounding up follows the steps of a slanting edge.
    depth.pixels = a.pixels + ceil_div((b.pixels - a.pixels) * (depth.line - a.line), b.line - a.line);
    if (depth.line == b.line) ++k;
  }
  return convex;
}

/// Whether a profile runs along much of its side, and curves only gently.
bool is_smooth(std::span<const Depth> depths) {
  // It may bend by this many pixels over twice this many lines.
  constexpr Index kMostBend = 2;
  constexpr std::size_t kStride = 8;
  Index smooth = 0;
  Index all = 0;
  for (std::size_t k = kStride; k + kStride < depths.size(); ++k) {
    if (depths[k].pixels == 0) continue;
    const Index bend = depths[k - kStride].pixels - 2 * depths[k].pixels + depths[k + kStride].pixels;
    smooth += static_cast<Index>(std::abs(bend) <= kMostBend);
    ++all;
  }
  return 2 * all > std::ssize(depths) && 10 * smooth >= 9 * all;
}

/// Returns the part of one side's blank runs that lies outside a shifted, turned or warped frame. Such a
/// frame is convex, or else curves gently. A saturated specimen adds ragged bays to it.
std::vector<Depth> outside_frame(std::vector<Depth> depths) {
  constexpr Index kLeastLines = 16;
  std::vector<Depth> convex = convex_within(depths);
  Index blank = 0;
  Index touching = 0;
  for (std::size_t k = 0; k < depths.size(); ++k) {
    blank += static_cast<Index>(depths[k].pixels > 0);
    if (depths[k].pixels > convex[k].pixels + 1) continue;
    touching += static_cast<Index>(convex[k].pixels > 0);
    convex[k] = depths[k];
  }
  if (2 * touching < blank && is_smooth(depths)) return depths;
  if (touching >= kLeastLines && 3 * touching >= blank) return convex;
  for (Depth& depth : depths) depth.pixels = 0;
  return depths;
}

/// Shortens the blank runs at both ends of some lines to what lies outside the picture's frame.
void keep_frame(std::vector<Padding::Span>& spans, std::int32_t length) {
  std::vector<Depth> before;
  std::vector<Depth> after;
  for (Index k = 0; k < std::ssize(spans); ++k) {
    const Padding::Span span = spans[k];
    if (span.begin >= span.end) continue;
    before.push_back({k, span.begin});
    after.push_back({k, length - span.end});
  }
  for (const Depth& depth : outside_frame(std::move(before)))
    spans[depth.line].begin = static_cast<std::int32_t>(depth.pixels);
  for (const Depth& depth : outside_frame(std::move(after)))
    spans[depth.line].end = length - static_cast<std::int32_t>(depth.pixels);
}

/// The least span that holds all of these.
Padding::Span hull_of(std::span<const Padding::Span> spans) {
  return {std::ranges::min(spans, {}, &Padding::Span::begin).begin,
          std::ranges::max(spans, {}, &Padding::Span::end).end};
}

/// Gives back to the picture the wholly blank lines that lie within its frame.
void clear_blank_lines(std::vector<Padding::Span>& spans, Padding::Span frame, std::int32_t length) {
  for (Index k = frame.begin; k < frame.end; ++k) {
    if (spans[k].begin >= spans[k].end) spans[k] = {0, length};
  }
}

}  // namespace

template <class IsBlank>
Index Padding::trace(const ImageSource& tile, IsBlank is_blank) {
  constexpr Index kStripPixels = Index{1} << 15;
  const Size size = tile.info().size;
  rows_.assign(size.rows, {static_cast<std::int32_t>(size.cols), 0});
  cols_.assign(size.cols, {static_cast<std::int32_t>(size.rows), 0});
  const Index step = std::max<Index>(kStripPixels / size.cols, 1);
  std::vector<double> values(step * size.cols);
  Buffer<std::uint8_t> scratch;
  Index filled = 0;
  Span full_rows = cols_.front();  // These run from the first row with no blank pixel to the last.
  for (std::int32_t y = 0; y < size.rows; ++y) {
    if (y % step == 0) {
      const Rect strip{y, 0, std::min(step, size.rows - y), size.cols};
      dsp::cpu::decode_area<double>(tile, strip, {values.data(), size.cols, strip}, {}, scratch);
    }
    const double* row = &values[y % step * size.cols];
    Span& span = rows_[y];
    if (std::none_of(row, row + size.cols, is_blank)) {
      span = {0, static_cast<std::int32_t>(size.cols)};
      full_rows = {std::min(full_rows.begin, y), y + 1};
      filled += size.cols;
      continue;
    }
    for (std::int32_t x = 0; x < size.cols; ++x) {
      if (is_blank(row[x])) continue;
      span = {std::min(span.begin, x), x + 1};
      cols_[x] = {std::min(cols_[x].begin, y), y + 1};
      ++filled;
    }
  }
  for (Span& span : cols_) span = {std::min(span.begin, full_rows.begin), std::max(span.end, full_rows.end)};
  find_clear_rows();
  return filled;
}

void Padding::find_clear_rows() {
  clear_rows_ = {0, static_cast<std::int32_t>(rows_.size())};
  const Index end = std::ranges::max(rows_, {}, &Span::end).end;
  for (Index x = std::ranges::min(rows_, {}, &Span::begin).begin; x < end; ++x)
    clear_rows_ = {std::max(clear_rows_.begin, cols_[x].begin), std::min(clear_rows_.end, cols_[x].end)};
}

Padding Padding::of_constant(const ImageSource& tile) {
  if (tile.info().no_data) return {};
  const std::vector<double> edge = edge_of(tile);
  if (is_enough(std::ranges::count(edge, 0.0), edge)) {
    if (Padding padding = of_zeros(tile); !padding.empty()) return padding;
  }
  const std::optional<double> value = value_along(edge);
  return value && !is_patchwork(tile, *value) ? of_value(tile, *value) : Padding{};
}

// A camera's offset is common within a dark picture, and the highest value within a bright one. So the rim's
// shape must show that it is padding.
Padding Padding::of_value(const ImageSource& tile, double value) {
  Padding padding;
  padding.value_ = value;
  padding.trace(tile, [value](double pixel) { return pixel == value; });
  const Size size = tile.info().size;
  const auto rows = static_cast<std::int32_t>(size.rows);
  const auto cols = static_cast<std::int32_t>(size.cols);
  keep_frame(padding.rows_, cols);
  keep_frame(padding.cols_, rows);
  const Span across = hull_of(padding.rows_);
  clear_blank_lines(padding.rows_, hull_of(padding.cols_), cols);
  clear_blank_lines(padding.cols_, across, rows);
  padding.find_clear_rows();
  Index blank = 0;
  for (Index y = 0; y < size.rows; ++y)
    padding.for_each_in_row(y, 0, size.cols, [&](Index /*col*/) { ++blank; });
  return blank > 0 && 2 * blank <= size.area() ? padding : Padding{};
}

Padding Padding::of_zeros(const ImageSource& tile) {
  // A picture with more zeros than this share could have them along an edge by chance.
  constexpr double kMostZeros = 0.02;
  const auto is_zero = [](double value) { return value == 0; };
  const Size size = tile.info().size;
  Padding padding;
  const Index filled = padding.trace(tile, is_zero);
  if (2 * filled < size.area()) return {};
  Index inside = size.area();
  for (Index y = 0; y < size.rows; ++y)
    padding.for_each_in_row(y, 0, size.cols, [&](Index /*col*/) { --inside; });
  return static_cast<double>(inside - filled) > kMostZeros * static_cast<double>(inside) ? Padding{}
                                                                                         : padding;
}

Padding Padding::of_missing(const ImageSource& tile) {
  const auto is_missing = [](double value) { return std::isnan(value); };
  Padding padding;
  padding.value_ = kNan;
  if (const std::vector<double> edge = edge_of(tile);
      is_enough(std::ranges::count_if(edge, is_missing), edge))
    padding.trace(tile, is_missing);
  return padding;
}

Padding Padding::widened(int pixels) const {
  Padding wider = *this;
  const auto widen = [pixels](std::vector<Span>& spans, Index length) {
    for (Span& span : spans)
      span = {span.begin > 0 ? span.begin + pixels : 0, span.end < length ? span.end - pixels : span.end};
  };
  widen(wider.rows_, std::ssize(cols_));
  widen(wider.cols_, std::ssize(rows_));
  wider.find_clear_rows();
  return wider;
}

// The side with the greatest share of padding gives up a line, until no side has any. A run that entered the
// area would cross a side, so none is left within.
Rect Padding::picture_in(Rect area) const {
  const auto padded_share = [this](const Rect& side) {
    Index count = 0;
    for (Index y = side.row; y < side.end_row(); ++y) {
      for (Index x = side.col; x < side.end_col(); ++x) count += static_cast<Index>(covers(y, x));
    }
    return static_cast<double>(count) / static_cast<double>(side.area());
  };
  while (!area.empty()) {
    std::array<double, 4> shares{};
    std::ranges::transform(sides_of(area), shares.begin(), padded_share);
    const auto worst = std::ranges::max_element(shares) - shares.begin();
    if (shares[worst] == 0) return area;
    area = between(area.row + (worst == 0 ? 1 : 0), area.col + (worst == 2 ? 1 : 0),
                   area.end_row() - (worst == 1 ? 1 : 0), area.end_col() - (worst == 3 ? 1 : 0));
  }
  return {};
}

}  // namespace subpix::mosaic
