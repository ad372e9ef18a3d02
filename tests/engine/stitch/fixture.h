// Scans held in memory, whose tiles a test may cut anywhere and then spoil.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

#include "core/median.h"
#include "core/portable.h"
#include "engine/backends.h"
#include "subpix/simulate_scan.h"
#include "subpix/stitch.h"
#include "support/images.h"

namespace subpix::test {

struct TestScan {
  TestScan() = default;

  explicit TestScan(const ScanSceneOptions& options) {
    const ScanScene scene(options);
    for (Index i = 0; i < std::ssize(scene.tiles()); ++i) {
      const Image<std::uint16_t> counts(*scene.reader()(i));
      Image<float> image(counts.size);
      std::ranges::copy(counts.pixels, image.pixels.begin());
      add(*scene.tiles()[i].cell, scene.truth()[i], std::move(image));
    }
  }

  void add(Pixel cell, Point place, Image<float> image) {
    tiles.push_back({image.size, cell});
    truth.push_back(place);
    images.push_back(std::move(image));
  }

  void erase(Index tile) {
    tiles.erase(tiles.begin() + tile);
    truth.erase(truth.begin() + tile);
    images.erase(images.begin() + tile);
  }

  /// Calls change(pixel, row, col) on every pixel of every tile.
  template <class Change>
  void edit(Change change) {
    for (Image<float>& image : images) image.edit(image.all(), change);
  }

  void add_noise(float sigma, unsigned seed = 1) {
    std::mt19937 random(seed);
    std::normal_distribution<float> noise(0, sigma);
    edit([&](float& pixel, Index /*row*/, Index /*col*/) { pixel += noise(random); });
  }

  /// Replaces the cells by stage positions.
  void stage(const std::function<Point(Index tile)>& position) {
    for (Index i = 0; i < std::ssize(tiles); ++i) tiles[i].stage = position(i);
    for (Tile& tile : tiles) tile.cell.reset();
  }

  [[nodiscard]] TileReader reader() const {
    return [this](Index tile) { return std::make_shared<ImageView>(images.at(tile).view()); };
  }

  /// The distance of the worst tile from the truth, once the mosaic as a whole is put in place.
  [[nodiscard]] double worst_error(const std::vector<Point>& positions) const {
    std::vector<double> down;
    std::vector<double> across;
    for (std::size_t i = 0; i < truth.size(); ++i) {
      down.push_back(positions.at(i).row - truth[i].row);
      across.push_back(positions.at(i).col - truth[i].col);
    }
    const Offset middle{median(std::vector(down)), median(std::vector(across))};
    double worst = 0;
    for (std::size_t i = 0; i < truth.size(); ++i) {
      const double error = std::hypot(down[i] - middle.down, across[i] - middle.across);
      if (!(error <= worst)) worst = error;
    }
    return worst;
  }

  [[nodiscard]] double error_of(const Seam& seam) const {
    return std::hypot(seam.shift.down - (truth[seam.second].row - truth[seam.first].row),
                      seam.shift.across - (truth[seam.second].col - truth[seam.first].col));
  }

  std::vector<Tile> tiles;
  std::vector<Point> truth;
  std::vector<Image<float>> images;
};

/// A specimen is its brightness at any point.
using Specimen = std::function<double(double row, double col)>;

/// Gaussian spots of `radius`, at most one in each square of `pitch` pixels, with this chance.
inline Specimen spots(double radius, double pitch, double chance = 1, std::uint64_t seed = 1) {
  return [=](double row, double col) {
    const auto reach = static_cast<Index>(std::ceil(4 * radius / pitch));
    double sum = 0;
    for (Index i = -reach; i <= reach; ++i) {
      for (Index j = -reach; j <= reach; ++j) {
        const double top = std::floor(row / pitch) + static_cast<double>(i);
        const double left = std::floor(col / pitch) + static_cast<double>(j);
        auto bits = static_cast<std::uint64_t>(static_cast<Index>(top) * 100003 + static_cast<Index>(left)) +
                    (seed << 40U);
        for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 29U)) * 0xbf58476d1ce4e5b9U;
        const auto part = [&](unsigned k) {
          return static_cast<double>((bits >> (16 * k)) & 0xffffU) / 65536;
        };
        if (part(3) >= chance) continue;
        const double down = (row - (top + part(1)) * pitch) / radius;
        const double across = (col - (left + part(2)) * pitch) / radius;
        if (const double square = down * down + across * across; square < 16)
          sum += 1000 * (0.5 + part(0)) * std::exp(-square / 2);
      }
    }
    return sum;
  };
}

inline Image<float> photograph(const Specimen& specimen, Point place, Size size) {
  Image<float> image(size);
  image.edit(image.all(), [&](float& pixel, Index row, Index col) {
    pixel = static_cast<float>(
        specimen(place.row + static_cast<double>(row), place.col + static_cast<double>(col)));
  });
  return image;
}

inline constexpr Size kTile{150, 200};

/// A grid whose rows and columns begin at these pixels, give or take `jitter`.
inline TestScan grid_of(const Specimen& specimen, const std::vector<double>& tops,
                        const std::vector<double>& lefts, double jitter = 2, Size size = kTile) {
  std::mt19937 random(static_cast<unsigned>(tops.size() * lefts.size()));
  std::uniform_real_distribution<double> miss(-1, 1);
  TestScan scan;
  for (Index row = 0; row < std::ssize(tops); ++row) {
    for (Index col = 0; col < std::ssize(lefts); ++col) {
      const Point place{tops[row] + jitter * miss(random), lefts[col] + jitter * miss(random)};
      scan.add({row, col}, place, photograph(specimen, place, size));
    }
  }
  return scan;
}

inline const Specimen& tissue() {
  static const Specimen specimen = spots(1.2, 5);
  return specimen;
}

class StitchTest : public BackendTest {
 protected:
  [[nodiscard]] static StitchResult stitch(const TestScan& scan, const StitchOptions& options = {}) {
    return StitchPlan(options, execution()).run(scan.tiles, scan.reader());
  }

  /// Expects every seam to be measured, and every tile within `limit` pixels.
  static StitchResult expect_stitched(const TestScan& scan, double limit = 0.05) {
    StitchResult result = stitch(scan);
    EXPECT_LT(scan.worst_error(result.positions), limit);
    EXPECT_EQ(result.summary.count(SeamStatus::measured), std::ssize(result.seams));
    EXPECT_EQ(result.summary.groups, 1);
    return result;
  }
};

}  // namespace subpix::test
