#include "mosaic/padding.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/rect.h"
#include "dsp/cpu/decode.h"

namespace subpix::mosaic {
namespace {

/// The top, bottom, left and right lines of an area.
std::array<Rect, 4> sides_of(const Rect& area) {
  return {Rect{area.row, area.col, 1, area.cols}, Rect{area.end_row() - 1, area.col, 1, area.cols},
          Rect{area.row, area.col, area.rows, 1}, Rect{area.row, area.end_col() - 1, area.rows, 1}};
}

/// Whether enough of a tile's outermost pixels are blank for it to be padded. One short side is enough.
template <class IsBlank>
bool has_blank_edge(const ImageSource& tile, IsBlank is_blank) {
  constexpr double kLeastShare = 0.1;
  std::vector<double> values;
  Buffer<std::uint8_t> scratch;
  double blank = 0;
  double all = 0;
  for (const Rect& side : sides_of(whole(tile.info().size))) {
    values.resize(side.area());
    dsp::cpu::decode_area<double>(tile, side, {values.data(), side.cols, side}, {}, scratch);
    blank += static_cast<double>(std::ranges::count_if(values, is_blank));
    all += static_cast<double>(side.area());
  }
  return blank >= kLeastShare * all;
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

Padding Padding::of_zeros(const ImageSource& tile) {
  // A picture with more zeros than this share could have them along an edge by chance.
  constexpr double kMostZeros = 0.02;
  const auto is_zero = [](double value) { return value == 0; };
  if (tile.info().no_data || !has_blank_edge(tile, is_zero)) return {};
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
  if (has_blank_edge(tile, is_missing)) padding.trace(tile, is_missing);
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
