#include "offsets/range/turn.h"

#include <tbb/enumerable_thread_specific.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/parallel.h"
#include "dsp/cpu/correlate.h"
#include "offsets/survey/patches.h"

namespace subpix::offsets {
namespace {

/// A seed has this radius in pixels. Half a step of the turn or of the scale then moves its rim by about one.
constexpr int kSeedRadius = 14;
/// A wide seed tells apart places that look alike, but needs a finer turn and a motion with little strain.
constexpr int kWideRadius = 36;
constexpr int kTurns = 45;
constexpr float kTurnStep = kTwoPi / kTurns;
constexpr float kScaleStep = 1.17F;
constexpr float kStretchStep = 0.13F;

/// The part of an image within 128 pixels of `middle`, with a local contrast of 1, and zero where it is
/// missing.
struct Cut {
  Cut(const Binned& image, Pixel middle)
      : area(overlap(grown({middle.row, middle.col, 0, 0}, 128, 128), whole(image.size))) {
    if (2 * std::min(area.rows, area.cols) < 3 * (2 * kSeedRadius + 1)) return;
    survey::Pixels pixels{area.size(), {}};
    for (Index y = area.row; y < area.end_row(); ++y) {
      const auto first = image.pixels.begin() + y * image.size.cols + area.col;
      pixels.values.insert(pixels.values.end(), first, first + area.cols);
    }
    values = survey::filtered(pixels, survey::with_steps({Prefilter::wallis}, 3), false).values;
    std::ranges::replace_if(
        values, [](float value) { return std::isnan(value); }, 0);
    values.resize(values.size() + kMaxLanes);
  }

  /// Interpolates linearly, at a place counted from the area's corner.
  [[nodiscard]] float at(dsp::Vector place) const {
    const auto y = static_cast<Index>(std::floor(place.down));
    const auto x = static_cast<Index>(std::floor(place.across));
    if (!contains(whole(area.size()), {y, x, 2, 2})) return 0;
    const auto along = [&](Index row) {
      return std::lerp(values[row * area.cols + x], values[row * area.cols + x + 1],
                       place.across - static_cast<float>(x));
    };
    return std::lerp(along(y), along(y + 1), place.down - static_cast<float>(y));
  }

  Rect area;
  std::vector<float> values;  ///< These are empty if the area is too small to search.
};

struct Trial {
  dsp::Vector seed;  ///< The seed's centre in the reference's cut.
  float angle;       ///< radians
  float scale;
  /// The strain that changes no area: half the excess of the stretch down over that across, and the shear.
  dsp::Vector stretch{};
  int radius = kSeedRadius;
  float correlation = 0;  ///< The best match's correlation, which a seed's gaps lower.
  float height = 0;       ///< The best match, in standard deviations of all the others.
  dsp::Vector found{};    ///< Where the seed's centre then lies in the secondary's cut.

  /// The gradient of a motion that stretches, and then turns and scales.
  [[nodiscard]] Gradient gradient() const {
    const Gradient turn = turning_by(scale * dsp::Vector{std::cos(angle), std::sin(angle)});
    const auto moved = [&](dsp::Vector place) { return place + change_over(turn, place); };
    const dsp::Vector per_row = moved({1 + stretch.down, stretch.across});
    const dsp::Vector per_col = moved({stretch.across, 1 - stretch.down});
    return {per_row.down - 1, per_col.down, per_row.across, per_col.across - 1};
  }
};

/// The gradient of the motion that undoes this one.
Gradient inverse_of(const Gradient& g) {
  const float ratio = area_ratio(g);
  return {(1 + g.across_per_col) / ratio - 1, -g.down_per_col / ratio, -g.across_per_row / ratio,
          (1 + g.down_per_row) / ratio - 1};
}

/// The seeds lie around the middle, where a turn about any place nearby keeps them in view.
std::array<dsp::Vector, 3> seeds_in(Size size) {
  const auto at = [&](float down, float across) {
    return dsp::Vector{down * static_cast<float>(size.rows), across * static_cast<float>(size.cols)};
  };
  return {at(0.35F, 0.5F), at(0.6F, 0.35F), at(0.6F, 0.65F)};
}

std::vector<Trial> every_turn(Size size, float scale) {
  std::vector<Trial> trials;
  for (const dsp::Vector seed : seeds_in(size)) {
    for (int turn = 0; turn < kTurns; ++turn)
      trials.push_back({seed, kTurnStep * static_cast<float>(turn), scale});
  }
  return trials;
}

/// Stretches and shears of up to about 30%, with as much of a turn as a simple shear brings.
std::vector<Trial> every_stretch(Size size) {
  constexpr int kDirections = 6;
  std::vector<Trial> trials;
  for (const dsp::Vector seed : seeds_in(size)) {
    for (int k = 0; k < kDirections; ++k) {
      const float direction = kTwoPi / kDirections * static_cast<float>(k);
      for (const float angle : {0.0F, -kTurnStep, kTurnStep}) {
        for (const float scale : {1.0F, 1 - kStretchStep, 1 + kStretchStep})
          trials.push_back(
              {seed, angle, scale, kStretchStep * dsp::Vector{std::cos(direction), std::sin(direction)}});
      }
    }
  }
  return trials;
}

/// Correlates seeds with the secondary's cut on one thread.
class SeedSearch {
 public:
  explicit SeedSearch(Cut& secondary)
      : size_(secondary.area.size()), fft_(size_), pattern_(fft_.padded()), chip_(fft_.padded()) {
    chip_.assign({secondary.values.data(), size_.cols, whole(size_)}, whole(size_), 0,
                 dsp::cpu::Patch::Gaps::zero);
  }

  void run(const Cut& reference, bool reversible, Trial& trial) {
    const Gradient back = inverse_of(trial.gradient());
    const int radius = trial.radius;
    const Size seed{2 * radius + 1, 2 * radius + 1};
    std::vector<float> disc(seed.area() + kMaxLanes);
    float pixels = 0;
    for (int y = 0; y < seed.rows; ++y) {
      for (int x = 0; x < seed.cols; ++x) {
        const dsp::Vector place{static_cast<float>(y - radius), static_cast<float>(x - radius)};
        if (dot(place, place) > static_cast<float>(radius * (radius + 1))) continue;
        disc[y * seed.cols + x] = reference.at(trial.seed + place + change_over(back, place));
        ++pixels;
      }
    }
    pattern_.assign({disc.data(), seed.cols, whole(seed)}, whole(seed), 0, dsp::cpu::Patch::Gaps::zero);
    const Size lags{size_.rows - seed.rows + 1, size_.cols - seed.cols + 1};
    surface_.resize(lags.area() + 2 * kMaxLanes);
    fft_.correlate(pattern_, chip_, surface_.data());
    const std::span<float> surface = std::span(surface_).first(lags.area());
    if (reversible)
      std::ranges::transform(surface, surface.begin(), [](float value) { return std::fabs(value); });
    const Best best =
        SerialTeam{}.best(surface.data(), static_cast<int>(lags.area()), [](int) { return true; });
    const float squares = std::transform_reduce(surface.begin(), surface.end(), surface.begin(), 0.0F);
    if (!(squares > 0)) return;
    trial.height = best.value / std::sqrt(squares / static_cast<float>(lags.area()));
    trial.correlation = best.value / std::sqrt(dsp::cpu::moments(pattern_).squares * pixels);
    trial.found = {static_cast<float>(best.index / lags.cols + radius),
                   static_cast<float>(best.index % lags.cols + radius)};
  }

 private:
  Size size_;
  dsp::cpu::FftCorrelator fft_;
  dsp::cpu::Patch pattern_;
  dsp::cpu::Patch chip_;
  std::vector<float> surface_;
};

}  // namespace

std::optional<Trend> find_turn(const Binned& reference, const Binned& secondary, Offset prior,
                               bool reversible, const Progress& progress) {
  // Among tens of millions of places and trials, chance reaches about 6 standard deviations.
  constexpr float kFarAboveChance = 7;
  // On lines, such as brickwork or print, every place matches at the right turn. The best then stands little
  // above the rest, however well it correlates, and a few rivals are refined too, at every scale.
  constexpr float kClose = 0.5F;
  constexpr float kUnique = 10;
  constexpr std::size_t kRivals = 5;

  const Pixel middle{reference.size.rows / 2, reference.size.cols / 2};
  const Cut first(reference, middle);
  Cut second(secondary, {middle.row + whole_shift(prior.down), middle.col + whole_shift(prior.across)});
  if (first.values.empty() || second.values.empty()) return {};
  tbb::enumerable_thread_specific<SeedSearch> searches([&] { return SeedSearch(second); });
  Watch watch(progress, 1);
  const auto ranked = [&](std::vector<Trial> trials) {
    parallel_for(std::ssize(trials), [&](Index k) { searches.local().run(first, reversible, trials[k]); });
    watch.report();
    std::ranges::stable_sort(trials, std::greater{}, &Trial::correlation);
    return trials;
  };
  const auto refined = [&](std::span<const Trial> rough, int radius) {
    std::vector<Trial> trials;
    for (const Trial& own : rough) {
      for (const float turns : {-0.5F, -0.25F, 0.0F, 0.25F, 0.5F}) {
        for (const float scales : {-0.75F, -0.5F, -0.25F, 0.0F, 0.25F, 0.5F, 0.75F})
          trials.push_back({own.seed, own.angle + turns * kTurnStep, own.scale * std::pow(kScaleStep, scales),
                            own.stretch, radius});
      }
    }
    return ranked(trials).front();
  };
  const auto restretched = [&](const Trial& own, float step) {
    std::vector<Trial> trials;
    for (int k = 0; k < 25; ++k) {
      const dsp::Vector steps{static_cast<float>(k / 5 - 2), static_cast<float>(k % 5 - 2)};
      trials.push_back({own.seed, own.angle, own.scale, own.stretch + step * steps, own.radius});
    }
    return ranked(trials).front();
  };
  const auto wide = static_cast<int>(
      std::clamp<Index>(std::min(second.area.rows, second.area.cols) / 4, kSeedRadius, kWideRadius));

  const Size size = first.area.size();
  std::optional<Trial> best;
  for (const std::vector<Trial>& family : {every_turn(size, 1), every_stretch(size),
                                           every_turn(size, kScaleStep), every_turn(size, 1 / kScaleStep)}) {
    std::vector<Trial> trials = ranked(family);
    Trial& rough = trials.front();
    if (rough.height < kFarAboveChance - 1 && rough.correlation < kClose) continue;
    const bool stretched = longer(rough.stretch) > 0;
    if (stretched) rough = restretched(rough, kStretchStep / 4);
    Trial fine = refined(std::span(trials).first(rough.height < kUnique ? kRivals : 1), wide);
    if (fine.height < kFarAboveChance && fine.correlation < kClose) {
      if (wide > kSeedRadius) fine = refined({&rough, 1}, kSeedRadius);
      if (fine.height < kFarAboveChance) continue;
    }
    if (stretched) fine = restretched(fine, kStretchStep / 8);
    const auto rank = [](const Trial& own) { return std::pair{own.radius, own.correlation}; };
    if (!best || rank(fine) > rank(*best)) best = fine;
    if (rough.height >= kUnique || fine.height >= 2 * kUnique) break;
  }
  if (!best) return {};
  const Point seed{best->seed.down + static_cast<double>(first.area.row),
                   best->seed.across + static_cast<double>(first.area.col)};
  const Gradient gradient = best->gradient();
  const Offset turned = Trend{{}, gradient}.at(seed);
  return Trend{{best->found.down + static_cast<double>(second.area.row) - seed.row - turned.down,
                best->found.across + static_cast<double>(second.area.col) - seed.col - turned.across},
               gradient};
}

}  // namespace subpix::offsets
