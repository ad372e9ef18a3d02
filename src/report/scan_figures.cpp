// The figures of a stitched scan.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/rect.h"
#include "report/figures.h"
#include "report/statistics.h"
#include "subpix/io/saved_result.h"
#include "subpix/mosaic.h"

namespace subpix::report {
namespace {

// These keep a page below 10 MB.
constexpr Index kMosaicPixels = 4'000'000;
constexpr std::size_t kMostMarks = 12'000;
constexpr std::size_t kNameBytes = 60;

/// A tile in bins, which the mosaic takes for the tile itself.
class BinnedTile final : public ImageSource {
 public:
  explicit BinnedTile(Levels levels)
      : levels_(std::move(levels)), view_(levels_.colours.front().data(), levels_.lattice.count) {}

  [[nodiscard]] const ImageInfo& info() const override { return view_.info(); }
  void read(const Rect& area, void* out, Index row_bytes) const override { view_.read(area, out, row_bytes); }

 private:
  Levels levels_;
  ImageView view_;
};

class LevelsSink final : public MosaicSink {
 public:
  void begin(const MosaicShape& shape) override {
    side_ = shape.block;
    levels.lattice.count = shape.size();
    levels.colours.assign(shape.planes, std::vector<float>(shape.size().area()));
  }

  [[nodiscard]] InOrder write(const MosaicBlock& block) override {
    const Size size = levels.lattice.count;
    const Rect area = overlap(whole(size), {block.cell.row * side_, block.cell.col * side_, side_, side_});
    ImageView(static_cast<const float*>(block.pixels), {side_, side_})
        .read(whole(area.size()), &levels.colours[block.plane][area.row * size.cols + area.col],
              size.cols * Index{sizeof(float)});
    return {};
  }

  Levels levels;

 private:
  Index side_ = 0;
};

double length(Offset offset) {
  return std::hypot(offset.down, offset.across);
}

class ScanFigures {
 public:
  ScanFigures(const io::ScanFiles& scan, const TileReader& channel, const StitchResult& result,
              Sampler& sampler)
      : scan_(scan), channel_(channel), result_(result), sampler_(sampler), worst_(result.seams) {
    for (Index tile = 0; tile < std::ssize(scan.tiles); ++tile) extent_ = hull(extent_, place(tile));
    const auto rank = [this](const Seam& seam) {
      if (seam.status == SeamStatus::inferred) return std::pair(1, 0.0);
      const double quality = checked() ? -length(seam.residual) : seam.score;
      return std::pair(seam.matched() ? 2 : 0, std::isnan(quality) ? 0 : quality);
    };
    std::ranges::stable_sort(worst_, {}, rank);
  }

  [[nodiscard]] Section mosaic(bool by_residual) const {
    Panel panel{
        .title = "", .extent = extent_, .pictures = {to_picture(overview())}, .marks = marks(by_residual)};
    std::string caption =
        "Each line runs along the overlap of two tiles. The picture is drawn from the tiles, with no flat or "
        "dark.";
    if (worst_.size() > kMostMarks)
      caption += fmt::format(" Only the worst {} seams are drawn.", fmt::group_digits(kMostMarks));
    return {"Mosaic and seams", caption, {std::move(panel)}};
  }

  /// Half of the close-ups are matched seams, if there are enough: bare glass would crowd those out.
  [[nodiscard]] Section close_ups() const {
    constexpr Index kCount = 6;
    Section section{.title = "The worst seams",
                    .caption =
                        "The two tiles at full resolution, where they were placed. In the overlay, a good "
                        "seam is grey, and a bad one has coloured edges.",
                    .columns = 3,
                    .overlay = true};
    const Index matched = std::ranges::count_if(worst_, &Seam::matched);
    Index unmatched_left = kCount - std::min(matched, kCount / 2);
    for (const Seam& seam : worst_) {
      if (std::ssize(section.panels) == kCount) break;
      const Rect shared = overlap(place(seam.first), place(seam.second));
      if (!shared.empty() && (seam.matched() || unmatched_left-- > 0))
        section.panels.push_back(close_up(seam, shared));
    }
    return section;
  }

  [[nodiscard]] Section stage() const {
    Section section{.title = "The stage",
                    .caption =
                        "The step from each tile to its neighbour. A tight cluster is a repeatable stage; "
                        "two clusters are backlash.",
                    .columns = 3};
    const StageModel& model = result_.stage;
    for (const auto& [name, value, unit] : {std::tuple("Overlap", model.overlap, "%"),
                                            {"Repeatability", model.repeatability, " px"},
                                            {"Backlash", model.backlash, " px"}}) {
      if (!std::isnan(value.down + value.across))
        section.caption +=
            fmt::format(" {0}: {1:.1f}{3} down, {2:.1f}{3} across.", name, value.down, value.across, unit);
    }
    if (!std::isnan(model.angle))
      section.caption += fmt::format(" The camera is turned {:.2f} degrees.", model.angle);
    for (const bool across : {true, false}) {
      if (std::optional<Chart> chart = steps(across)) section.charts.push_back(std::move(*chart));
    }
    if (const Distribution all = residuals(); checked())
      section.charts.push_back(all.histogram("Residuals", "px", "seams"));
    return section;
  }

 private:
  /// Seams that close no loop have residuals of 0, which say nothing.
  [[nodiscard]] bool checked() const { return !std::isnan(result_.summary.rms_residual); }

  [[nodiscard]] Rect place(Index tile) const {
    const Point corner = result_.positions[tile];
    const Size size = scan_.tiles[tile].size;
    return {std::llround(corner.row), std::llround(corner.col), size.rows, size.cols};
  }

  /// The end of a long name tells the tiles apart.
  [[nodiscard]] std::string name(Index tile) const {
    const std::string own = to_string(scan_.names[tile]);
    const std::size_t folder = own.rfind('/', own.size() > kNameBytes ? own.size() : 0) + 1;
    return own.size() - folder > kNameBytes ? "..." + own.substr(own.size() - kNameBytes)
                                            : own.substr(folder);
  }

  [[nodiscard]] Distribution residuals() const {
    std::vector<float> lengths;
    for (const Seam& seam : worst_) {
      if (seam.matched()) lengths.push_back(static_cast<float>(length(seam.residual)));
    }
    return Distribution(std::move(lengths));
  }

  [[nodiscard]] Levels overview() const {
    const Index bin = reduction(extent_.size(), sampler_.affordable_pixels(kMosaicPixels));
    const auto binned = [bin](Size size) { return tiles_under(whole(size), {bin, bin}).size(); };
    std::vector<Tile> tiles(scan_.tiles.size());
    std::vector<Point> positions(tiles.size());
    for (std::size_t k = 0; k < tiles.size(); ++k) {
      tiles[k].size = binned(scan_.tiles[k].size);
      positions[k] = {result_.positions[k].row / bin, result_.positions[k].col / bin};
    }
    Sampler alone({{}, 1, 0}, sampler_.progress());  // The mosaic's threads call it.
    std::vector<TileReader> colours{channel_};
    if (scan_.rgb) colours = {scan_.reader(0), scan_.reader(1), scan_.reader(2)};
    for (TileReader& colour : colours) {
      colour = [&alone, bin, own = colour](Index tile) {
        const auto source = own(tile);
        return std::make_shared<BinnedTile>(
            alone.sample({"", {source.get()}}, whole(source->info().size), bin));
      };
    }
    LevelsSink sink;
    MosaicPlan(tiles, colours, {.kernel = {KernelType::bilinear}, .block = 128, .pyramid = false},
               sampler_.execution())
        .run(positions, sink);
    Levels levels = std::move(sink.levels);
    const Size count = levels.lattice.count;
    levels.lattice = {count, {(bin - 1) / 2.0, (bin - 1) / 2.0}, {bin, bin}};

    // The mosaic is 0 where there is no tile, and so is a dark specimen.
    std::vector<bool> covered(count.area());
    for (std::size_t k = 0; k < tiles.size(); ++k) {
      const Rect cells = overlap(whole(count), moved(whole(tiles[k].size), std::llround(positions[k].row),
                                                     std::llround(positions[k].col)));
      for (Index i = cells.row; i < cells.end_row(); ++i)
        std::fill_n(covered.begin() + i * count.cols + cells.col, std::max<Index>(cells.cols, 0), true);
    }
    for (std::vector<float>& colour : levels.colours) {
      for (Index k = 0; k < count.area(); ++k) colour[k] = covered[k] || colour[k] != 0 ? colour[k] : NAN;
    }
    return levels;
  }

  [[nodiscard]] Marks marks(bool by_residual) const {
    // A mark stops short by this share of its seam, so that neighbours stay apart.
    constexpr double kInset = 0.12;
    constexpr double kVisible = 0.1;  // Residuals below this many pixels are not made to look bad.
    Marks marks{{}, {}, {Palette::error, 0, std::max(residuals().quantile(0.99), kVisible)}, by_residual};
    for (const Seam& seam : std::span(worst_).first(std::min(worst_.size(), kMostMarks))) {
      const Rect shared = overlap(place(seam.first), place(seam.second));
      const auto along = [&](double share) {
        const bool upright = shared.rows > shared.cols;
        return Point{shared.row + (upright ? share : 0.5) * shared.rows - 0.5,
                     shared.col + (upright ? 0.5 : share) * shared.cols - 0.5};
      };
      marks.seams.push_back({along(kInset), along(1 - kInset), seam.status, seam.score, length(seam.residual),
                             name(seam.first) + '\n' + name(seam.second)});
    }
    return marks;
  }

  [[nodiscard]] Panel close_up(const Seam& seam, const Rect& shared) const {
    constexpr Index kSide = 160;
    constexpr Index kLeastSide = 64;
    constexpr Index kSurveyPixels = 40'000;
    const auto first = channel_(seam.first);
    const auto second = channel_(seam.second);
    const Layer layers[] = {{name(seam.first), {first.get()}, result_.positions[seam.first]},
                            {name(seam.second), {second.get()}, result_.positions[seam.second]}};
    // A thin overlap is shown with what lies to either side.
    const Index side = std::clamp(std::min(shared.rows, shared.cols), kLeastSide, kSide);
    const Rect detail =
        most_detailed(sampler_.overview(layers[0], shared, kSurveyPixels), shared, {side, side});
    const Rect area{detail.row - (side - detail.rows) / 2, detail.col - (side - detail.cols) / 2, side, side};
    Panel panel{.title = std::string(to_string(seam.status)), .extent = area, .side_by_side = true};
    // Both tiles get one stretch, but for the difference in brightness that the two show where they overlap.
    const Stretch common = stretch_for(sampler_.sample(layers[0], area, 1));
    const auto level = [&](const Layer& layer) {
      return Distribution(sampler_.sample(layer, detail, 1).colours.front()).quantile(0.5);
    };
    for (const Layer& layer : layers) {
      const double brighter = level(layer) - level(layers[0]);
      panel.pictures.push_back(
          to_picture(sampler_.sample(layer, area, 1), {common.black + brighter, common.white + brighter}));
      panel.names.push_back(layer.name);
    }
    panel.note = seam.status == SeamStatus::inferred ? "No significant match."
                                                     : fmt::format("Correlation {:.2f}.", seam.score);
    if (seam.status != SeamStatus::inferred && checked())
      panel.note += fmt::format(" Residual {:.3f} px.", length(seam.residual));
    return panel;
  }

  [[nodiscard]] std::optional<Chart> steps(bool across) const {
    Chart chart{across ? "Steps to the right" : "Steps downward", "across (px)", "down (px)"};
    chart.series = {{"inferred or rejected", kInferredSeam, {}, {}}, {"matched", kBlue, {}, {}}};
    std::array<std::vector<float>, 2> all;
    const std::size_t stride = result_.seams.size() / kMostMarks | 1;
    for (std::size_t k = 0; k < result_.seams.size(); k += stride) {
      const Seam& seam = result_.seams[k];
      const Size size = scan_.tiles[seam.first].size;
      const Offset step = seam.shift;
      if ((std::abs(step.across) * size.rows > std::abs(step.down) * size.cols) != across) continue;
      Series& series = chart.series[seam.matched() ? 1 : 0];
      all[0].push_back(static_cast<float>(series.x.emplace_back(step.across)));
      all[1].push_back(static_cast<float>(series.y.emplace_back(step.down)));
    }
    if (all[0].empty()) return std::nullopt;
    std::erase_if(chart.series, [](const Series& series) { return series.x.empty(); });
    const auto range = [](const std::vector<float>& values) {
      const auto [low, high] = std::ranges::minmax(values);
      const double margin = 0.5 + (high - low) / 10;
      return std::array{low - margin, high + margin};
    };
    chart.x_range = range(all[0]);
    chart.y_range = range(all[1]);
    std::ranges::reverse(chart.y_range);  // Down is down, as in the picture.
    return chart;
  }

  const io::ScanFiles& scan_;
  const TileReader& channel_;
  const StitchResult& result_;
  Sampler& sampler_;
  Rect extent_;
  std::vector<Seam> worst_;  ///< The seams, worst first: the rejected, the inferred, and then the matched.
};

}  // namespace

void add_scan(Report& report, const io::ScanFiles& scan, const TileReader& channel,
              const StitchResult& result, bool by_residual, Sampler& sampler) {
  const ScanFigures figures(scan, channel, result, sampler);
  if (scan.pixel_size) report.pixel_metres = 1e-6 * scan.pixel_size->across;
  report.preview = report.sections.emplace_back(figures.mosaic(by_residual)).panels.front();
  for (const Section& section : {figures.close_ups(), figures.stage()}) {
    if (!section.panels.empty() || !section.charts.empty()) report.sections.push_back(section);
  }
}

void add_mosaic(Report& report, const std::string& path, Sampler& sampler) {
  auto [full_size, size, bin, channels] =
      io::read_mosaic_level(path, sampler.affordable_pixels(kMosaicPixels), kLongestSide);
  const Lattice lattice{size, {(bin - 1) / 2.0, (bin - 1) / 2.0}, {bin, bin}};
  report.figures.emplace_back("size", fmt::format("{}x{} pixels", full_size.rows, full_size.cols));
  report.preview = {"", whole(full_size), {to_picture({lattice, std::move(channels)})}};
  report.sections.push_back({"Mosaic", "", {report.preview}});
}

}  // namespace subpix::report
