#include "io/raster/alpha.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include <gdal_priv.h>
#include "io/raster/pixels/band_decoder.h"
#include "io/raster/pixels/decoded_source.h"

namespace subpix::io {
namespace {

// The band is judged by runs of pixels on a lattice over the image.
constexpr Size kRuns{16, 4};
constexpr Index kRunLength = 256;

// In a PNG, a band with fewer levels than this is a mask, whatever their shares.
constexpr std::size_t kLeastDataLevels = 8;

/// Whether writers mark an opaque pixel with this value. gdalwarp writes 255 in any type but 16-bit integers.
bool is_opaque(double level, GDALRasterBand& band) {
  const GDALDataType type = band.GetRasterDataType();
  const std::string bits(metadata(band, "NBITS", "IMAGE_STRUCTURE"));
  if (!bits.empty() && level == std::ldexp(1, static_cast<int>(CPLAtoGIntBig(bits.c_str()))) - 1) return true;
  return level == 255 || level == 65535 || level == 32767 ||
         (level == 1 && GDALDataTypeIsFloating(type) != 0);
}

/// Opacity is full in most pixels where it is not zero. A measurement seldom reaches its greatest value.
bool holds_opacity(const std::string& name, GDALDataset& dataset, GDALRasterBand& band) {
  const GdalErrors errors;
  const Size size = size_of(dataset);
  const Index length = std::min(kRunLength, size.cols);
  const Size runs{std::min(kRuns.rows, size.rows), std::min(kRuns.cols, size.cols / length)};
  std::vector<double> run(length);
  std::map<double, Index> levels;
  Index visible = 0;
  for (Index i = 0; i < runs.rows; ++i) {
    for (Index j = 0; j < runs.cols; ++j) {
      errors.check(name, "truncated or damaged",
                   band.RasterIO(GF_Read, (2 * j + 1) * (size.cols - length) / (2 * runs.cols),
                                 (2 * i + 1) * size.rows / (2 * runs.rows), length, 1, run.data(), length, 1,
                                 GDT_Float64, 0, 0, nullptr));
      for (const double value : run) {
        if (!(value > 0)) continue;
        ++levels[value];
        ++visible;
      }
    }
    BandDecoder::flush_block_cache(dataset);
    // Going on would decode a whole PNG only to confirm it.
    if (i > 0 && levels.size() == 1 && visible >= length && is_stream(dataset)) return true;
  }
  if (is_stream(dataset) && levels.size() < kLeastDataLevels) return true;
  return visible > 0 && is_opaque(levels.rbegin()->first, band) && 2 * levels.rbegin()->second >= visible;
}

}  // namespace

int find_alpha(const std::string& name, GDALDataset& dataset) {
  for (GDALRasterBand* band : dataset.GetBands()) {
    if (band->GetBand() > 1 && band->GetColorInterpretation() == GCI_AlphaBand &&
        holds_opacity(name, dataset, *band))
      return band->GetBand();
  }
  return 0;
}

}  // namespace subpix::io
