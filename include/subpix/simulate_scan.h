// Tile scans whose positions are known exactly.
#pragma once

#include <cstdint>
#include <vector>

#include "subpix/geometry.h"
#include "subpix/scan.h"

namespace subpix {

struct ScanSceneOptions {
  Size grid{3, 3};  ///< The rows and columns of tiles.
  Size tile{1040, 1392};
  double overlap = 10;  ///< The overlap along both axes of the stage, in percent of a tile.

  /// The standard deviation of the stage's error along each axis, in pixels. No error exceeds 3.5 times it.
  double jitter = 1.5;
  /// How far odd rows lie to the right, in pixels, as when the stage runs in a snake.
  double backlash = 4;
  /// Degrees by which the stage's rows run downhill in the camera's view. Tiles stay pure translations.
  double angle = 0.15;

  /// The share of the light that is lost in a tile's corners.
  double shading = 0.2;
  /// The standard deviation of what the sensor adds to every tile alike, by pixel and by column, in counts.
  double sensor_pattern = 30;
  /// The standard deviation of each pixel's own noise, in counts. That of the finest detail is 200.
  double noise = 50;
  /// The share of the slide that shows only background, in patches about as large as a tile.
  double empty = 0;

  std::uint64_t seed = 1;
};

/// A scan of any size that takes no memory for pixels: they are computed as they are read, and depend only on
/// the options. All tiles sample one continuous, band-limited specimen, so the truth holds to 0.002 px.
class ScanScene {
 public:
  /// Throws OptionError if an option is out of range.
  explicit ScanScene(const ScanSceneOptions& options);

  /// The tiles, row by row, each with its cell.
  [[nodiscard]] const std::vector<Tile>& tiles() const { return tiles_; }
  /// A reader of the tiles, which are uint16. The reader and its tiles may outlive the scene.
  [[nodiscard]] const TileReader& reader() const { return reader_; }
  /// Where each tile's top-left pixel lies. The smallest row and the smallest column are 0.
  [[nodiscard]] const std::vector<Point>& truth() const { return truth_; }

 private:
  std::vector<Tile> tiles_;
  std::vector<Point> truth_;
  TileReader reader_;
};

}  // namespace subpix
