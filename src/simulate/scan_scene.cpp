#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <numbers>
#include <vector>

#include "core/option_ranges.h"
#include "simulate/blurred_noise.h"
#include "simulate/computed_image.h"
#include "simulate/hash.h"
#include "subpix/error.h"
#include "subpix/simulate_scan.h"

namespace subpix {
namespace {

using simulate::hash;
using simulate::near_gaussian;

constexpr Size kBlock{128, 224};  // The layers of a block of this many pixels fit the cache.
constexpr float kPedestal = 500;  // The counts that the sensor gives in the dark.

// These levels are in counts, and were chosen by eye. They keep the light far from both ends of 16 bits.
constexpr float kBackground = 2000;
constexpr float kTissue = 1500;
constexpr float kDetail = 200;
constexpr float kGrains = 250;
constexpr float kCells = 500;
constexpr float kHaze = 300;

constexpr double kRim = 32;  // A colony typically fades out over this many pixels.

/// The parts of the simulation, each of which draws on random numbers of its own.
enum class Part : std::uint8_t { specimen = 1, stage, sensor_pixels, sensor_columns, noise };

std::uint64_t key(const ScanSceneOptions& options, Part part) {
  return hash(options.seed, static_cast<Index>(part));
}

void validate(const ScanSceneOptions& options) {
  ranges::kTiles.check(options.grid);
  ranges::kTileSize.check(options.tile);
  ranges::kScanOverlap.check(options.overlap);
  ranges::kJitter.check(options.jitter);
  ranges::kBacklash.check(options.backlash);
  ranges::kAngle.check(options.angle);
  ranges::kShading.check(options.shading);
  ranges::kSensorPattern.check(options.sensor_pattern);
  ranges::kScanNoise.check(options.noise);
  ranges::kEmpty.check(options.empty);
}

/// Where the stage stops for a cell, along the camera's axes.
Point stage_stop(const ScanSceneOptions& options, Pixel cell) {
  const std::uint64_t errors = hash(hash(key(options, Part::stage), cell.row), cell.col);
  const double step = 1 - options.overlap / 100;
  const double down = step * static_cast<double>(cell.row * options.tile.rows) +
                      options.jitter * near_gaussian(hash(errors, 1));
  const double across = step * static_cast<double>(cell.col * options.tile.cols) +
                        options.jitter * near_gaussian(hash(errors, 2)) +
                        (cell.row % 2 == 1 ? options.backlash : 0);
  const double angle = options.angle * std::numbers::pi / 180;
  return {down * std::cos(angle) + across * std::sin(angle),
          across * std::cos(angle) - down * std::sin(angle)};
}

void move_to_origin(std::vector<Point>& points) {
  const Point low{std::ranges::min(points, {}, &Point::row).row,
                  std::ranges::min(points, {}, &Point::col).col};
  for (Point& point : points) point = {point.row - low.row, point.col - low.col};
}

/// The value below which a standard Gaussian falls with the given probability.
double gaussian_quantile(double probability) {
  double value = 0;
  for (int halvings = 0; halvings < 30; ++halvings) {
    const bool too_high = std::erfc(-value / std::numbers::sqrt2) / 2 > probability;
    value += std::ldexp(too_high ? -4.0 : 4.0, -halvings);
  }
  return value;
}

/// Returns a block of the specimen's brightness in counts, as packed rows: colonies of textured cells on an
/// even background, between bare patches about a tile wide. Only slow layers are squared or multiplied, so
/// the whole stays band-limited.
std::vector<float> specimen_light(const ScanSceneOptions& options, const simulate::Block& block) {
  const auto layer = [&](Index number, Index spacing) {
    return simulate::blurred_noise(hash(key(options, Part::specimen), number), spacing, block);
  };
  std::vector<float> out = layer(1, 1);
  const std::vector<float> grains = layer(2, 3);
  const std::vector<float> cells = layer(3, 10);
  const std::vector<float> haze = layer(4, 48);
  for (std::size_t i = 0; i < out.size(); ++i) {
    out[i] =
        kTissue + kDetail * out[i] + kGrains * grains[i] + kCells * cells[i] * cells[i] + kHaze * haze[i];
  }
  if (options.empty > 0) {
    const Index spacing = std::max<Index>(std::max(options.tile.rows, options.tile.cols) / 4, 32);
    const std::vector<float> colonies = layer(5, spacing);
    // Where that layer is lower than this, the slide is bare.
    const auto shore = static_cast<float>(gaussian_quantile(options.empty));
    // The layer's typical slope is one over its blur.
    const auto steepness = static_cast<float>(simulate::kSpotBlur * static_cast<double>(spacing) / kRim);
    for (std::size_t i = 0; i < out.size(); ++i) {
      // This step has two continuous derivatives, so it adds next to nothing near the Nyquist frequency.
      const float t = std::clamp((colonies[i] - shore) * steepness, 0.F, 1.F);
      out[i] *= t * t * t * (10 + t * (6 * t - 15));
    }
  }
  for (float& value : out) value += kBackground;
  return out;
}

/// The specimen as the camera records it at one position.
class CameraTile final : public simulate::ComputedImage {
 public:
  CameraTile(const ScanSceneOptions& options, Index tile, Point position)
      : ComputedImage(options.tile, SampleType::uint16, kBlock),
        options_(options),
        position_(position),
        noise_key_(hash(key(options, Part::noise), tile)) {}

 private:
  /// One axis's part of the shading: a parabola that reaches half of it at the tile's edges.
  [[nodiscard]] float light_lost(Index pixel, Index side) const {
    const double from_centre = static_cast<double>(2 * pixel + 1 - side) / static_cast<double>(side);
    return static_cast<float>(options_.shading / 2 * from_centre * from_centre);
  }

  void read_block(const Rect& area, char* out, Index row_bytes) const override {
    // The squares of the two shares add up to 1.
    const auto by_pixel = static_cast<float>(0.96 * options_.sensor_pattern);
    const auto by_column = static_cast<float>(0.28 * options_.sensor_pattern);
    const auto noise = static_cast<float>(options_.noise);

    std::vector<float> lost(area.cols);
    std::vector<float> dark(area.cols);
    for (Index x = 0; x < area.cols; ++x) {
      lost[x] = light_lost(area.col + x, options_.tile.cols);
      dark[x] =
          kPedestal + by_column * near_gaussian(hash(key(options_, Part::sensor_columns), area.col + x));
    }

    const std::vector<float> light = specimen_light(options_, {position_, area});
    std::vector<std::uint16_t> row(area.cols);
    for (Index y = 0; y < area.rows; ++y) {
      const float gain = 1 - light_lost(area.row + y, options_.tile.rows);
      const std::uint64_t sensor_row = hash(key(options_, Part::sensor_pixels), area.row + y);
      const std::uint64_t noise_row = hash(noise_key_, area.row + y);
      for (Index x = 0; x < area.cols; ++x) {
        const float counts = light[y * area.cols + x] * (gain - lost[x]) + dark[x] +
                             by_pixel * near_gaussian(hash(sensor_row, area.col + x)) +
                             noise * near_gaussian(hash(noise_row, area.col + x));
        row[x] = static_cast<std::uint16_t>(std::clamp(counts + 0.5F, 0.F, 65535.F));
      }
      std::memcpy(out + y * row_bytes, row.data(), row.size() * sizeof(std::uint16_t));
    }
  }

  ScanSceneOptions options_;
  Point position_;
  std::uint64_t noise_key_;
};

}  // namespace

ScanScene::ScanScene(const ScanSceneOptions& options) {
  validate(options);
  for (Index row = 0; row < options.grid.rows; ++row) {
    for (Index col = 0; col < options.grid.cols; ++col) {
      tiles_.push_back({options.tile, Pixel{row, col}});
      truth_.push_back(stage_stop(options, {row, col}));
    }
  }
  move_to_origin(truth_);
  reader_ = [options, positions = truth_](Index tile) {
    if (tile < 0 || tile >= std::ssize(positions))
      throw InputError(fmt::format("a scan of {} tiles has no tile {}", positions.size(), tile));
    return std::make_shared<const CameraTile>(options, tile, positions[tile]);
  };
}

}  // namespace subpix
