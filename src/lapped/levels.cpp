#include "lapped/levels.h"

#include <algorithm>
#include <numeric>

#include "core/median.h"
#include "lapped/filters.h"

namespace subpix::lapped {
namespace {

constexpr Size kSample{20, 32};  // tiles

/// Returns up to `most` tiles along one axis, spread evenly, and clear of the edges if there is room.
std::vector<Index> spread(Index pixels, Index most) {
  const Index count = std::min(most, std::max<Index>(pixels / kTileSide, 1));
  std::vector<Index> tiles(count);
  for (Index k = 0; k < count; ++k) tiles[k] = (2 * k + 1) * pixels / (2 * count) / kTileStride;
  return tiles;
}

/// Collects the levels of one colour, or of the luminance, from a sample of tiles.
class Tally {
 public:
  void add(const TileSpectrum& spectrum, bool mosaic) {
    // Float32 rounding leaks less than this share of a constant's power into another bin.
    constexpr double kRounding = 1e-13;
    const auto mean = [&](int low, int high) {
      double sum = 0;
      for (int k = low; k <= high; ++k) {
        for (int l = low; l <= high; ++l) {
          for (const int lane : {l, 8 + l})
            sum += std::pow<double>(spectrum.real[k][lane], 2) + std::pow<double>(spectrum.imag[k][lane], 2);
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

  [[nodiscard]] Level level() {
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
std::vector<std::array<Tally, 3>> sample(Scene& scene, std::size_t shots, bool luminance) {
  Workspace& workspace = scene.workspace();
  std::vector<Point> centres;
  const std::vector<Index> cols = spread(scene.size().cols, kSample.cols);
  for (const Index row : spread(scene.size().rows, kSample.rows)) {
    for (const Index col : cols) centres.push_back(centre_of({row, col}));
  }
  const Point* uploaded = workspace.upload(Use::centres, centres);
  const Index batch = scene.whole() ? std::ssize(centres) : std::ssize(cols);
  std::vector<std::array<Tally, 3>> tallies(shots);
  std::vector<TileSpectrum> spectra(batch * (luminance ? 1 : 3));
  auto* out = workspace.reserve<TileSpectrum>(Use::spectra, std::ssize(spectra));
  for (Index first = 0; first < std::ssize(centres); first += batch) {
    scene.cover(centres[first].row, centres[first].row);
    for (std::size_t shot = 0; shot < shots; ++shot) {
      const View& view = scene.views[shot];
      const int colours = luminance ? 1 : view.colours;
      workspace.backend->run(Forward{view, uploaded + first, luminance, out}, batch);
      workspace.copy(spectra.data(), out, batch * colours);
      for (Index i = 0; i < batch * colours; ++i) tallies[shot].at(i % colours).add(spectra[i], view.bayer);
    }
  }
  return tallies;
}

}  // namespace

double Level::noise_ratio() const {
  // No point-spread function is known exactly, and a picture of nothing but noise needs no more than the
  // most.
  constexpr double kLeast = 3e-4;
  constexpr double kMost = 0.3;
  return std::clamp(noise / signal, kLeast, kMost);
}

double Level::fat_zero() const {
  // Texture as white as noise is no noise; and without any, the window's leakage must not be whitened.
  return std::clamp(2 * noise, 1e-3 * texture, 0.5 * texture);
}

std::vector<Level> measure_levels(Scene& scene, std::size_t shots) {
  std::vector<Level> levels;
  for (auto& tallies : sample(scene, shots, true)) levels.push_back(tallies[0].level());
  return levels;
}

void balance_mosaics(Scene& scene) {
  constexpr double kMostGain = 4;
  if (std::ranges::none_of(scene.views, &View::bayer)) return;
  std::vector<std::array<Tally, 3>> tallies = sample(scene, scene.views.size(), false);
  for (std::size_t shot = 0; shot < tallies.size(); ++shot) {
    const double green = tallies[shot][kGreen].level().signal;
    for (const int colour : {0, 2}) {
      const double own = tallies[shot].at(colour).level().signal;
      if (scene.views[shot].bayer)
        scene.views[shot].gain[colour] *=
            static_cast<float>(std::clamp(std::sqrt(green / own), 1 / kMostGain, kMostGain));
    }
  }
}

}  // namespace subpix::lapped
