#include "lapped/levels.h"

#include <algorithm>
#include <numeric>

#include "core/median.h"
#include "lapped/filters.h"
#include "lapped/quantisation.h"

namespace subpix::lapped {
namespace {

/// Returns up to `most` tiles along one axis, spread evenly, and clear of the edges if there is room.
std::vector<Index> spread(Index pixels, Index most) {
  const Index count = std::min(most, std::max<Index>(pixels / kTileSide, 1));
  std::vector<Index> tiles(count);
  for (Index k = 0; k < count; ++k) tiles[k] = (2 * k + 1) * pixels / (2 * count) / kTileStride;
  return tiles;
}

/// Collects the levels of one colour, or of the luminance, from a sample of tiles.
class LevelSampler {
 public:
  void add(const TileSpectrum& spectrum, bool mosaic) {
    // Float32 rounding leaks less than this share of a constant's power into another bin.
    constexpr double kRounding = 1e-13;
    const auto mean = [&](int low, int high) {
      double sum = 0;
      for (int k = low; k <= high; ++k) {
        for (int l = low; l <= high; ++l) {
          for (const int lane : {l, 8 + l}) sum += bin_power(spectrum, k, lane);
        }
      }
      return sum / (2 * (high - low + 1) * (high - low + 1));
    };
    // Bins 1 and 2 on each axis lie about one radian a pixel out.
    const double texture = mean(1, 2);
    brightest_ = std::fmax(brightest_, mean(0, 0));
    if (!(texture > kRounding * mean(0, 0))) return;
    textures_.push_back(texture);
    noises_.push_back(mosaic ? mean(3, 5) : mean(4, 7));
  }

  [[nodiscard]] ShotLevels level() {
    // With no texture in the sample, only what is far above rounding can count.
    if (const double faint = brightest_ > 0 ? 1e-7 * brightest_ : 1; noises_.empty())
      return {faint, faint, faint};
    std::ranges::sort(noises_);
    const double sum = std::accumulate(textures_.begin(), textures_.end(), 0.0);
    return {noises_[noises_.size() / 4], median(textures_), sum / static_cast<double>(textures_.size())};
  }

 private:
  double brightest_ = 0;
  std::vector<double> noises_;
  std::vector<double> textures_;
};

/// Samples the first `shots`. Each gets a sampler for each colour, or with `luminance` uses only the first.
std::vector<std::array<LevelSampler, 3>> sample(LoadedShots& loaded, std::size_t shots, bool luminance) {
  Workspace& workspace = loaded.workspace();
  std::vector<Point> centres;
  const std::vector<Index> cols = spread(loaded.size().cols, kSampledTiles.cols);
  for (const Index row : spread(loaded.size().rows, kSampledTiles.rows)) {
    for (const Index col : cols) centres.push_back(centre_of({row, col}));
  }
  const Point* uploaded = workspace.upload(Purpose::centres, centres);
  const Index batch = loaded.whole() ? std::ssize(centres) : std::ssize(cols);
  std::vector<std::array<LevelSampler, 3>> samplers(shots);
  for (Index first = 0; first < std::ssize(centres); first += batch) {
    loaded.cover(centres[first].row, centres[first].row);
    for (std::size_t shot = 0; shot < shots; ++shot) {
      const ShotView& view = loaded.views[shot];
      const int colours = luminance ? 1 : view.colours;
      const std::vector<TileSpectrum> spectra = workspace.spectra(view, uploaded + first, batch, luminance);
      for (Index i = 0; i < batch * colours; ++i) samplers[shot].at(i % colours).add(spectra[i], view.bayer);
    }
  }
  return samplers;
}

}  // namespace

double ShotLevels::noise_ratio() const {
  // No point-spread function is known exactly, and a picture of nothing but noise needs no more than the
  // most.
  constexpr double kLeast = 3e-4;
  constexpr double kMost = 0.3;
  return std::clamp(noise / signal, kLeast, kMost);
}

double ShotLevels::fat_zero() const {
  // Texture as white as noise is no noise; and without any, the window's leakage must not be whitened.
  return std::clamp(2 * noise, 1e-3 * texture, 0.5 * texture);
}

std::vector<ShotLevels> measure_levels(LoadedShots& loaded, std::size_t shots) {
  std::vector<ShotLevels> levels;
  for (auto& samplers : sample(loaded, shots, true)) levels.push_back(samplers[0].level());
  return levels;
}

double measure_noise_ratio(LoadedShots& loaded, std::size_t shot, const Shot& source) {
  // JPEG empties the highest bins, where noise is measured. A coarser step rounds more coefficients to 0,
  // which adds nothing to amplify, so the variance that matters grows only as the step, and not as its
  // square. A pixel's variance shows four times over in each bin.
  constexpr double kVarianceOfAStep = 0.4;  // This is the best for photographs, from quality 30 to 90.
  ShotLevels levels = measure_levels(loaded, shot + 1)[shot];
  levels.noise += 4 * kVarianceOfAStep * jpeg_step(source);
  return levels.noise_ratio();
}

void balance_mosaics(LoadedShots& loaded) {
  constexpr double kMostGain = 4;
  if (std::ranges::none_of(loaded.views, &ShotView::bayer)) return;
  std::vector<std::array<LevelSampler, 3>> samplers = sample(loaded, loaded.views.size(), false);
  for (std::size_t shot = 0; shot < samplers.size(); ++shot) {
    const double green = samplers[shot][kGreen].level().signal;
    for (const int colour : {0, 2}) {
      const double own = samplers[shot].at(colour).level().signal;
      if (loaded.views[shot].bayer)
        loaded.views[shot].gain[colour] *=
            static_cast<float>(std::clamp(std::sqrt(green / own), 1 / kMostGain, kMostGain));
    }
  }
}

}  // namespace subpix::lapped
