#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "report/codec.h"
#include "report/rendering.h"

namespace subpix::report {
namespace {

constexpr double kLongerSidePixels = 1400;
// These match page/layers.js.
constexpr double kMapOpacity = 0.75;
constexpr double kArrowSpacingPixels = 36;
constexpr Colour kWhite = {255, 255, 255};
constexpr Colour kBlack = {20, 20, 24};

Colour colour_at(const Scale& scale, double value) {
  const double share = std::clamp((value - scale.low) / (scale.high - scale.low), 0.0, 1.0);
  return colours_of(scale.palette)[std::lround(255 * share)];
}

/// Returns the number of the cell at a point, if there is one.
std::optional<Index> cell_at(const Lattice& lattice, Point point) {
  const Index i = std::llround((point.row - lattice.first.row) / lattice.step.rows);
  const Index j = std::llround((point.col - lattice.first.col) / lattice.step.cols);
  if (i < 0 || j < 0 || i >= lattice.count.rows || j >= lattice.count.cols) return std::nullopt;
  return i * lattice.count.cols + j;
}

class Canvas {
 public:
  explicit Canvas(const Rect& extent)
      : extent_(extent),
        zoom_(kLongerSidePixels / static_cast<double>(std::max(extent.rows, extent.cols))),
        size_{std::max<Index>(std::llround(zoom_ * extent.rows), 1),
              std::max<Index>(std::llround(zoom_ * extent.cols), 1)},
        planes_(3, std::vector<std::uint8_t>(size_.area())) {
    each_pixel([&](Pixel pixel) { blend(pixel, stripe(pixel), 1); });
  }

  void draw(const Picture& picture) {
    // Each pixel takes four samples, since a picture may be a little finer than the canvas.
    each_pixel([&](Pixel pixel) {
      double known = 0;
      for (const Point part : {Point{-0.25, -0.25}, {-0.25, 0.25}, {0.25, -0.25}, {0.25, 0.25}}) {
        const auto k = cell_at(picture.lattice, in_figure({pixel.row + part.row, pixel.col + part.col}));
        if (!k || picture.known[*k] == 0) continue;
        const auto& colours = picture.colours;
        blend(pixel, {colours.front()[*k], colours[colours.size() / 2][*k], colours.back()[*k]}, 1 / ++known);
      }
    });
  }

  void draw(const Map& map, double opacity) {
    each_pixel([&](Pixel pixel) {
      const auto k = cell_at(map.lattice, in_figure({1.0 * pixel.row, 1.0 * pixel.col}));
      if (k)
        blend(pixel, std::isnan(map.values[*k]) ? stripe(pixel) : colour_at(map.scale, map.values[*k]),
              opacity);
    });
  }

  void draw(const Arrows& arrows) {
    constexpr double kShortestPixels = 3;
    constexpr double kHead = 7;
    const Lattice& lattice = arrows.down->lattice;
    const Point first{std::min<double>(kArrowSpacingPixels, size_.rows) / 2,
                      std::min<double>(kArrowSpacingPixels, size_.cols) / 2};
    std::set<Index> drawn;
    for (Index i = 0; first.row + i * kArrowSpacingPixels < size_.rows; ++i) {
      for (Index j = 0; first.col + j * kArrowSpacingPixels < size_.cols; ++j) {
        const auto k = cell_at(
            lattice, in_figure({first.row + i * kArrowSpacingPixels, first.col + j * kArrowSpacingPixels}));
        if (!k || !drawn.insert(*k).second) continue;
        const Pixel cell{*k / lattice.count.cols, *k % lattice.count.cols};
        const Point tail = on_canvas({lattice.first.row + cell.row * lattice.step.rows,
                                      lattice.first.col + cell.col * lattice.step.cols});
        const Offset offset{arrows.down->values[*k], arrows.across->values[*k]};
        const double length = 0.9 * kArrowSpacingPixels *
                              std::min(std::hypot(offset.down, offset.across) / arrows.longest, 1.2);
        if (!(length >= kShortestPixels)) continue;
        const double angle = std::atan2(offset.down, offset.across);
        const auto from = [](Point start, double distance, double toward) {
          return Point{start.row + distance * std::sin(toward), start.col + distance * std::cos(toward)};
        };
        const Point tip = from(tail, length, angle);
        const double head = -std::min(kHead, length / 2);
        for (const auto& [colour, width] : {std::pair(kBlack, 3.0), std::pair(kWhite, 1.4)}) {
          for (const Point end : {tail, from(tip, head, angle - 0.5), from(tip, head, angle + 0.5)})
            line(tip, end, colour, width);
        }
      }
    }
  }

  void draw(const Marks& marks) {
    for (auto mark = marks.seams.rbegin(); mark != marks.seams.rend(); ++mark) {
      const Point from = on_canvas(mark->from);
      const Point to = on_canvas(mark->to);
      const double width = std::clamp(std::hypot(to.row - from.row, to.col - from.col) / 12, 1.5, 5.0);
      line(from, to, kBlack, width + 2);
      if (mark->status == SeamStatus::inferred || mark->status == SeamStatus::rejected) {
        line(from, to, mark->status == SeamStatus::inferred ? kInferredSeam : kRejectedSeam, width,
             2 * width);
      } else {
        const double value = marks.by_residual ? mark->residual : mark->score;
        line(from, to,
             colour_at(marks.by_residual ? marks.residual : marks.score, std::isnan(value) ? 0 : value),
             width);
      }
    }
  }

  [[nodiscard]] std::string encoded() const { return png(size_, planes_); }

 private:
  static Colour stripe(Pixel pixel) { return kNoData.at((pixel.row + pixel.col) / 4 % 2); }

  [[nodiscard]] Point in_figure(Point point) const {
    return {extent_.row - 0.5 + (point.row + 0.5) / zoom_, extent_.col - 0.5 + (point.col + 0.5) / zoom_};
  }
  [[nodiscard]] Point on_canvas(Point point) const {
    return {(point.row - extent_.row + 0.5) * zoom_ - 0.5, (point.col - extent_.col + 0.5) * zoom_ - 0.5};
  }

  template <class Work>
  void each_pixel(Work work) const {
    for (Index row = 0; row < size_.rows; ++row) {
      for (Index col = 0; col < size_.cols; ++col) work(Pixel{row, col});
    }
  }

  void blend(Pixel pixel, Colour colour, double share) {
    for (std::size_t c = 0; c < colour.size(); ++c) {
      std::uint8_t& value = planes_[c][pixel.row * size_.cols + pixel.col];
      value = static_cast<std::uint8_t>(std::lrint(value + share * (colour[c] - value)));
    }
  }

  /// Draws a line with round ends. `dash` is the length of dashes and of their gaps; 0 draws it solid.
  void line(Point from, Point to, Colour colour, double width, double dash = 0) {
    const Offset run{to.row - from.row, to.col - from.col};
    const double length = std::max(std::hypot(run.down, run.across), 1e-6);
    const auto range = [width](double a, double b, Index size) {
      return std::pair(std::max<Index>(std::llround(std::min(a, b) - width), 0),
                       std::min<Index>(std::llround(std::max(a, b) + width), size - 1));
    };
    const auto [top, bottom] = range(from.row, to.row, size_.rows);
    const auto [left, right] = range(from.col, to.col, size_.cols);
    for (Index row = top; row <= bottom; ++row) {
      for (Index col = left; col <= right; ++col) {
        const double along =
            std::clamp(((row - from.row) * run.down + (col - from.col) * run.across) / length, 0.0, length);
        if (dash > 0 && std::fmod(along, 2 * dash) > dash) continue;
        const double away = std::hypot(row - from.row - along * run.down / length,
                                       col - from.col - along * run.across / length);
        blend({row, col}, colour, std::clamp(width / 2 + 0.5 - away, 0.0, 1.0));
      }
    }
  }

  Rect extent_;
  double zoom_;
  Size size_;
  std::vector<std::vector<std::uint8_t>> planes_;
};

}  // namespace

std::string preview(const Panel& panel) {
  Canvas canvas(panel.extent);
  for (const PictureRef& picture : panel.pictures) canvas.draw(*picture);
  if (panel.map) canvas.draw(*panel.map, panel.pictures.empty() ? 1 : kMapOpacity);
  if (panel.arrows) canvas.draw(*panel.arrows);
  if (panel.marks) canvas.draw(*panel.marks);
  return canvas.encoded();
}

std::string preview_key(const Panel& panel) {
  if (panel.marks && panel.marks->by_residual) {
    return fmt::format("residuals from 0 (light) to {:.3g} px (dark); dashed seams are inferred or rejected",
                       panel.marks->residual.high);
  }
  if (panel.marks)
    return "seams correlate from 0 (violet) to 1 (yellow); dashed ones are inferred or rejected";
  if (!panel.map) return "";
  const Map& map = *panel.map;
  return fmt::format("{} from {:.4g} (violet) to {:.4g} {} (yellow)", map.name, map.scale.low, map.scale.high,
                     map.unit);
}

}  // namespace subpix::report
