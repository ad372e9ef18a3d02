// The complex lapped transform on tiles of 16x16 pixels, and what is done in its domain: shifts,
// space-variant kernels and phase correlation. See docs/lapped.md.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "subpix/execution.h"
#include "subpix/span.h"

namespace subpix {

inline constexpr int kTileSide = 16;
inline constexpr int kTileStride = 8;
inline constexpr int kPsfSide = 15;

/// The rows and columns of tiles that cover an image. Tile (i, j) is centred on pixel (8i + 3.5, 8j + 3.5).
[[nodiscard]] Size tile_grid(Size image);

/// The centres of those tiles, row by row, with `ring` more tiles on every side.
[[nodiscard]] std::vector<Point> tile_centres(Size image, int ring = 0);

/// The spectrum of a windowed tile Y, which is P = 1/4 sum Y[r][c] exp(-i (wy (r - 3.5) + wx (c - 3.5))).
/// With w(k) = pi (k + 0.5) / 8, bin [k][l] has wx = w(k), and wy = w(l) for l below 8 and -w(l - 8) for the
/// rest.
struct TileSpectrum {
  float real[8][16];
  float imag[8][16];

  /// Reads the spectrum as four real transforms. Quadrant 0 has cosines on both axes, 1 has sines across, 2
  /// has sines down, and 3 has sines on both.
  [[nodiscard]] constexpr float quadrant(int which, int down, int across) const {
    const float(&part)[16] = which == 0 || which == 3 ? real[across] : imag[across];
    const float sum = (part[8 + down] + part[down]) / 2;
    return which == 0 ? sum : which == 1 ? -sum : (part[8 + down] - part[down]) / 2;
  }
};

/// The colours of a mosaic's top-left 2x2 pixels, row by row.
enum class Bayer : std::uint8_t { rggb, grbg, gbrg, bggr };

[[nodiscard]] std::string_view to_string(Bayer pattern);

/// Kernels of 15x15 taps at nodes spread evenly over the frame, and blended between them.
class KernelGrid {
 public:
  /// Each raster holds one colour's kernels side by side; give one, or red, green and blue. They are used as
  /// they are. Throws InputError unless the sides are multiples of 15 and every tap is a number.
  [[nodiscard]] static KernelGrid from_kernels(std::span<const ImageSource* const> rasters);

  /// Makes the Wiener inverses of point-spread functions, which are laid out as kernels are. Each centroid's
  /// offset is undone too. `noise` is the image's ratio of noise to signal power at one radian a pixel, as
  /// noise_ratio() finds it.
  [[nodiscard]] static KernelGrid from_psfs(std::span<const ImageSource* const> rasters, double noise);

  [[nodiscard]] Size nodes() const;
  [[nodiscard]] int colours() const;

  struct Data;
  [[nodiscard]] const std::shared_ptr<const Data>& data() const { return data_; }

 private:
  explicit KernelGrid(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

  std::shared_ptr<const Data> data_;
};

/// Throws InputError, with the cause, if KernelGrid::from_psfs would refuse these rasters.
void check_psfs(std::span<const ImageSource* const> rasters);

/// What one camera saw. Beyond its edges the outermost pixels repeat. A missing pixel takes the mean of its
/// neighbours, and a tile in which that leaves any missing is NaN.
struct Shot {
  /// One real image, or three of one size for red, green and blue.
  std::vector<const ImageSource*> bands;
  std::optional<Bayer> bayer{};  ///< The colour pattern, if the one band is a raw mosaic.
  std::optional<KernelGrid> kernels{};

  [[nodiscard]] int colours() const { return bayer ? 3 : static_cast<int>(bands.size()); }
};

/// Two shots to correlate, by their indices.
struct ShotPair {
  int first = 0;
  int second = 0;
};

struct CorrelationOptions {
  /// Each list gives one surface for each tile, from the mean of its pairs' cross-spectra. Its pairs should
  /// have equal baselines.
  std::vector<std::vector<ShotPair>> groups{{{0, 1}}};
  /// Cross-power below this, in squared intensity, is damped and not normalised. By default it follows the
  /// noise of the first shot.
  std::optional<double> fat_zero{};
  double sigma = 0.8;  ///< The width of the Gaussian that smooths a surface, in pixels.
  std::array<double, 3> weights{0.25, 0.5, 0.25};  ///< The weights of red, green and blue.
  int radius = 7;                                  ///< A surface is 2 radius + 1 lags on a side.
  bool keep_mean = false;  ///< Whether a tile's mean takes part, which draws the peak toward zero.
};

enum class TrigTransform : std::uint8_t { dct2, dst2, dct4, dst4 };

/// Each call reads its images whole, and returns when its output is complete. Buffers are kept from call to
/// call. One call runs at a time. Bad arguments throw InputError.
class TileProcessor {
 public:
  explicit TileProcessor(const Execution& execution = {});
  ~TileProcessor();
  TileProcessor(TileProcessor&&) noexcept;
  TileProcessor& operator=(TileProcessor&&) noexcept;

  enum class Direction : std::uint8_t { forward, inverse };

  /// Applies the orthonormal transform to each run of 8 values, in place.
  void transform(Span<float> values, TrigTransform kind, Direction direction = Direction::forward);
  /// Applies such a transform to both axes of each block of 8x8 values, in place.
  void transform(Span<float> values, TrigTransform down, TrigTransform across,
                 Direction direction = Direction::forward);

  /// Transforms the tile around each centre, which may lie between pixels, into out[tile][colour]. A mosaic's
  /// colours have their missing sites zeroed, and a gain of 4, 2 and 4.
  void forward(const Shot& shot, Span<const Point> centres, Span<TileSpectrum> out);

  /// Adds up spectra[tile][colour], for the tiles of tile_centres(size, 1), into a float32 image for each
  /// colour.
  void inverse(Span<const TileSpectrum> spectra, std::span<const OutputView> out);

  /// Correlates the tiles around centres[shot][tile] into out[tile][group][down][across]. The peak lies at
  /// the second's displacement from the first, and is at most 1.
  void correlate(std::span<const Shot> shots, Span<const Point> centres, const CorrelationOptions& options,
                 Span<float> out);

  /// Measures the shot's ratio of noise to signal power, which KernelGrid::from_psfs takes.
  [[nodiscard]] double noise_ratio(const Shot& shot);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace subpix
