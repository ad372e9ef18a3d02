// The figures of an offset field, and of its residuals from a model.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/rect.h"
#include "report/figures.h"
#include "report/statistics.h"
#include "subpix/io/ground.h"

namespace subpix::report {
namespace {

// These two keep a page below 10 MB, in base 64 and with a picture of pure noise.
constexpr Index kBackdropPixels = 2'000'000;
constexpr Index kMapValues = 1'100'000;

constexpr int kFractionBins = 20;

constexpr std::array<Colour, kStatusCount> kStatusColours = {{{203, 227, 208},
                                                              {140, 140, 140},
                                                              {70, 70, 70},
                                                              {107, 91, 135},
                                                              {240, 228, 66},
                                                              {213, 94, 0},
                                                              kBlue,
                                                              {204, 121, 167},
                                                              {86, 180, 233},
                                                              kOrange,
                                                              {136, 34, 85}}};

Lattice lattice_of(const Grid& grid) {
  return {grid.count, grid.centre(0, 0), grid.step};
}

float standard_error(const Match& match) {
  return std::sqrt(std::max(match.var_down, match.var_across));
}

std::string thinning_note(const Thinning& cells) {
  if (cells.stride() == 1) return "";
  return fmt::format(" The maps show one window in {0} down and one in {0} across; counts are of all.",
                     cells.stride());
}

class FieldFigures {
 public:
  FieldFigures(const io::FieldFile& file, const std::optional<Layer>& reference, Sampler& sampler)
      : file_(file),
        matches_(file.field.matches),
        extent_(whole(file.header.reference_size)),
        cells_(lattice_of(file.field.grid), sampler.affordable_pixels(kMapValues) / maps_for(file)),
        down_(signed_map("Down", &Match::down)),
        across_(signed_map("Across", &Match::across)) {
    if (reference) backdrop_ = {sampler.backdrop(*reference, extent_, kBackdropPixels)};
  }

  void add_to(Report& report, std::string (*meaning)(Status)) {
    const MapRef magnitude = of_amounts(cells_.map(
        "Magnitude", "px", [&](Index k) { return std::hypot(matches_[k].down, matches_[k].across); }));
    const MapRef error =
        of_amounts(cells_.map("Standard error", "px", [&](Index k) { return standard_error(matches_[k]); }),
                   Palette::error);
    const MapRef peak =
        on_scale(cells_.map("Correlation", "", [&](Index k) { return matches_[k].peak; }), {});
    const MapRef status = status_map(meaning);
    const MapRef speed = derived("speed", "Speed", false);
    // Most arrows should be long enough to show their direction, but not where most are noise.
    const Arrows arrows{down_, across_,
                        std::max(Distribution(magnitude->values).quantile(0.9), magnitude->scale.high / 2)};
    readout_ = {down_, across_, magnitude, error, peak, status};
    if (speed) readout_.insert(readout_.begin() + 3, speed);

    Panel main = panel(speed ? speed : magnitude);
    main.arrows = arrows;
    report.preview = main;
    report.sections.push_back(
        {"Motion",
         "Each arrow points from a place in the reference toward where it lies in the secondary." +
             thinning_note(cells_),
         {main}});
    Section parts{"Components",
                  "Down is toward later rows, and across toward later columns.",
                  {panel(down_), panel(across_)}};
    if (speed) {
      parts.panels.push_back(panel(magnitude));
      parts.columns = 3;
    }
    if (2 * extent_.rows > 3 * extent_.cols) {
      // Tall maps fit side by side.
      Section& motion = report.sections.back();
      motion.panels.insert(motion.panels.end(), parts.panels.begin(), parts.panels.end());
      motion.caption += ' ' + parts.caption;
      motion.columns = static_cast<int>(motion.panels.size());
    } else {
      report.sections.push_back(std::move(parts));
    }
    add_derived(report, "Velocity",
                {{"east", "East"}, {"north", "North"}, {"sigma_speed", "Error of speed"}});
    add_derived(report, "Strain",
                {{"strain_down", "Strain down"},
                 {"strain_across", "Strain across"},
                 {"strain_shear", "Shear strain"},
                 {"rotation", "Rotation"}});
    add_derived(report, "Strain rate",
                {{"rate_east", "Rate east"}, {"rate_north", "Rate north"}, {"rate_shear", "Shear rate"}});
    add_removed(report);
    report.sections.push_back(
        {.title = "Quality",
         .caption =
             "The standard error is that of the worse axis. The status says why a window has no offset.",
         .panels = {panel(error), panel(peak), panel(status)},
         .columns = 3});
    add_histograms(report);
  }

 private:
  static Index maps_for(const io::FieldFile& file) {
    constexpr Index kOwn = 6;
    // The first band of each group stands for all the maps that are drawn of the group.
    constexpr std::array<std::pair<std::string_view, Index>, 4> kGroups = {
        {{"east", 4}, {"strain_down", 4}, {"rate_east", 3}, {io::kSurfaceDownBand, 2}}};
    Index maps = kOwn;
    for (const auto& [band, count] : kGroups)
      maps += count * std::ranges::count(file.derived, band, &io::DerivedBand::name);
    return maps;
  }

  [[nodiscard]] MapRef signed_map(const char* name, float Match::*axis) const {
    Map map = cells_.map(name, "px", [&](Index k) { return matches_[k].*axis; });
    const Distribution values(map.values);
    map.about_median = values.about(values.quantile(0.5));
    return on_scale(std::move(map), values.about(0));
  }

  [[nodiscard]] MapRef status_map(std::string (*meaning)(Status)) const {
    Map map = cells_.map("Status", "", [&](Index k) { return static_cast<float>(matches_[k].status); });
    for (int code = 0; code < kStatusCount; ++code) {
      const auto status = static_cast<Status>(code);
      map.categories.push_back({std::string(to_string(status)), meaning(status), kStatusColours.at(code),
                                std::ranges::count(matches_, status, &Match::status)});
    }
    return on_scale(std::move(map), {});
  }

  /// Returns null if the field has no such band.
  [[nodiscard]] MapRef derived(std::string_view band, const char* name, bool has_sign) const {
    const auto found = std::ranges::find(file_.derived, band, &io::DerivedBand::name);
    if (found == file_.derived.end()) return nullptr;
    Map map = cells_.map(name, found->unit, [&](Index k) { return found->values[k]; });
    if (has_sign) return about_zero(std::move(map));
    return of_amounts(std::move(map), band.starts_with("sigma") ? Palette::error : Palette::amount);
  }

  [[nodiscard]] Panel panel(const MapRef& map) const {
    Panel panel{
        .title = map->name, .extent = extent_, .pictures = backdrop_, .map = map, .readout = readout_};
    if (std::ranges::count(readout_, map) == 0) panel.readout.insert(panel.readout.begin(), map);
    return panel;
  }

  void add_derived(Report& report, const char* title,
                   std::initializer_list<std::pair<std::string_view, const char*>> bands) const {
    Section section{.title = title, .caption = "", .columns = bands.size() == 3 ? 3 : 2};
    for (const auto& [band, name] : bands) {
      if (const MapRef map = derived(band, name, !band.starts_with("sigma")))
        section.panels.push_back(panel(map));
    }
    if (!section.panels.empty()) report.sections.push_back(std::move(section));
  }

  void add_removed(Report& report) const {
    const MapRef down = derived(io::kSurfaceDownBand, "Removed down", true);
    const MapRef across = derived(io::kSurfaceAcrossBand, "Removed across", true);
    if (!down || !across) return;
    const Offset shift = file_.header.stable_shift;
    report.sections.push_back(
        {"Removed on stable ground",
         fmt::format("This surface was fitted to the stable ground, and taken out of every offset. So was a "
                     "shift of {:.3f} px down and {:.3f} px across.",
                     shift.down, shift.across),
         {panel(down), panel(across)}});
  }

  template <class Value>
  [[nodiscard]] Distribution measured(Value value) const {
    return cells_.all([&](Index k) {
      return matches_[k].status == Status::measured ? std::invoke(value, matches_[k]) : Match::kNone;
    });
  }

  /// Ground at rest piles up at one fraction, which looks like locking, so it is left out where enough else
  /// moves. Its weight fades over a whole pixel, since a sharp cut would leave a step in the histogram.
  [[nodiscard]] Series fractions(std::string name, Colour colour, float Match::*axis, double median) const {
    constexpr double kEnoughWindows = 300;
    std::vector<double> all(kFractionBins);
    std::vector<double> moving(kFractionBins);
    for (const Match& match : matches_) {
      const double offset = match.*axis;
      if (match.status != Status::measured || !std::isfinite(offset)) continue;
      const auto bin =
          static_cast<int>((offset + 0.5 - std::floor(offset + 0.5)) * kFractionBins) % kFractionBins;
      ++all[bin];
      moving[bin] += std::clamp(std::abs(offset - median) - 1, 0.0, 1.0);
    }
    if (std::reduce(moving.begin(), moving.end()) >= kEnoughWindows) {
      all = moving;
      name += ", over 1 px from the median";
    }
    const double total = std::reduce(all.begin(), all.end());
    for (double& share : all) share *= 100 / total;
    return {name, colour, {}, all};
  }

  [[nodiscard]] Chart fractions(Offset median) const {
    const std::vector both{fractions("down", kBlue, &Match::down, median.down),
                           fractions("across", kOrange, &Match::across, median.across)};
    const double top =
        std::max({std::ranges::max(both[0].y), std::ranges::max(both[1].y), 200.0 / kFractionBins});
    return {
        "Fractional parts",
        "px from the nearest whole pixel",
        "share of windows (%)",
        {-0.5, 0.5},
        {0, top},
        both,
        "Where the motion spans many pixels this is flat, and a peak at 0 or 0.5 means pixel locking. Motion "
        "that is much the same everywhere makes peaks of its own."};
  }

  void add_histograms(Report& report) const {
    Section section{.title = "Histograms", .caption = "Of the measured windows.", .columns = 4};
    const auto add = [&](const char* title, auto value) {
      const Distribution values = measured(value);
      if (values.size() > 0) section.charts.push_back(values.histogram(title, "px", "windows"));
      return values.quantile(0.5);
    };
    const Offset median{add("Down", &Match::down), add("Across", &Match::across)};
    if (section.charts.empty()) return;
    const Distribution sizes =
        measured([](const Match& match) { return std::hypot(match.down, match.across); });
    report.verdict.measured.push_back(fmt::format("Nine offsets in ten are from {:.3f} to {:.3f} px long.",
                                                  sizes.quantile(0.05), sizes.quantile(0.95)));
    if (const double error = add("Standard error", standard_error); error > 0)
      report.verdict.measured.push_back(fmt::format("The median standard error is {:.2g} px.", error));
    section.charts.push_back(fractions(median));
    report.sections.push_back(std::move(section));
  }

  const io::FieldFile& file_;
  const std::vector<Match>& matches_;
  Rect extent_;
  Thinning cells_;
  MapRef down_;
  MapRef across_;
  std::vector<PictureRef> backdrop_;
  std::vector<MapRef> readout_;
};

}  // namespace

void add_scale_bar(Report& report, const io::Frame& frame) try {
  if (!frame.on_map()) return;
  const GroundScale scale = io::ground_scales(frame, {{1, 1}, {}, {1, 1}, frame.size}).front();
  if (const double metres = std::hypot(scale.east_per_col, scale.north_per_col); metres > 0)
    report.pixel_metres = metres;
} catch (const InputError&) {
  report.pixel_metres.reset();  // The map's unit is not known.
}

void add_field(Report& report, const io::FieldFile& file, const std::optional<Layer>& reference,
               std::string (*meaning)(Status), Sampler& sampler) {
  FieldFigures(file, reference, sampler).add_to(report, meaning);
}

void add_residuals(Report& report, const Field& field, const OffsetSource& model, Size reference,
                   Sampler& sampler) {
  constexpr Index kCells = 60'000;
  const Grid& grid = field.grid;
  std::vector<Offset> left(field.matches.size());
  for (Index i = 0; i < grid.count.rows; ++i) {
    const std::span row = std::span(left).subspan(i * grid.count.cols, grid.count.cols);
    model.sample(grid.centre(i, 0), static_cast<double>(grid.step.cols), row);
    for (Index j = 0; j < grid.count.cols; ++j) {
      const Match& match = field.at(i, j);
      row[j] = match.status == Status::measured
                   ? Offset{match.down - row[j].down, match.across - row[j].across}
                   : Offset{NAN, NAN};
    }
  }
  const Thinning cells(lattice_of(grid), sampler.affordable_pixels(kCells));
  Section section{
      "Model residuals",
      "Each measured offset less the model's. A pattern is motion that the model left out; without "
      "one, this is noise." +
          thinning_note(cells)};
  std::vector<MapRef> maps;
  for (double Offset::*axis : {&Offset::down, &Offset::across}) {
    const char* name = axis == &Offset::down ? "Residual down" : "Residual across";
    const auto value = [&](Index k) { return static_cast<float>(left[k].*axis); };
    maps.push_back(about_zero(cells.map(name, "px", value)));
    section.charts.push_back(cells.all(value).histogram(name, "px", "windows"));
  }
  for (const MapRef& map : maps)
    section.panels.push_back({.title = map->name, .extent = whole(reference), .map = map, .readout = maps});
  report.sections.push_back(std::move(section));
}

}  // namespace subpix::report
