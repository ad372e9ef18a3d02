#include "io/raster/pixels/band_decoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include <gdal_priv.h>
#include "io/raster/chunks/deflate_check.h"
#include "io/raster/pixels/decoded_source.h"
#include "io/refusals.h"
#include "io/text_file.h"

namespace subpix::io {
namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

/// The settings under which pixels are decoded. A VRT opens its sources only then.
struct DecodingSettings {
  explicit DecodingSettings(bool netcdf_as_stored) {
    if (netcdf_as_stored) netcdf.emplace();
  }

  /// Without this setting, the missing part of a JPEG reads as grey.
  CPLConfigOptionSetter strict_jpeg{"GDAL_ERROR_ON_LIBJPEG_WARNING", "TRUE", /*bSetOnlyIfUndefined=*/true};
  std::optional<NetcdfAsStored> netcdf;
};

/// Returns the number of the first band with this role, or 0.
int find_band(GDALDataset& dataset, GDALColorInterp role) {
  for (GDALRasterBand* band : dataset.GetBands()) {
    if (band->GetColorInterpretation() == role) return band->GetBand();
  }
  return 0;
}

std::optional<double> band_no_data(GDALRasterBand& band, const OpenOptions& options) {
  if (!options.masks) return options.no_data;
  int declared = 0;
  const double value = band.GetNoDataValue(&declared);
  return options.no_data || declared == 0 ? options.no_data : value;
}

CPLErr read_bands(GDALDataset& dataset, std::vector<int> bands, const Rect& area, GDALDataType type,
                  void* out) {
  const Index bytes = GDALGetDataTypeSizeBytes(type);
  const Index pixel_bytes = bytes * std::ssize(bands);
  return dataset.RasterIO(GF_Read, area.col, area.row, area.cols, area.rows, out, area.cols, area.rows, type,
                          std::ssize(bands), bands.data(), pixel_bytes, pixel_bytes * area.cols, bytes,
                          nullptr);
}

void flush_blocks(GDALRasterBand& band) {
  band.FlushCache();
  if ((band.GetMaskFlags() & GMF_PER_DATASET) != 0) band.GetMaskBand()->FlushCache();
}

/// Empties the dataset's part of GDAL's block cache.
void flush_block_cache(GDALDataset& dataset) {
  // This goes band by band, since flushing the dataset would rewind a PNG or JPEG decoder.
  for (GDALRasterBand* band : dataset.GetBands()) flush_blocks(*band);
}

/// Does the same once these bands are read. The other bands of a VRT are slow to flush, and hold blocks only
/// if they share its sources, so they wait until the cache has grown.
void flush_block_cache(GDALDataset& dataset, const std::vector<int>& bands) {
  constexpr Index kToleratedBytes = Index{16} << 20;
  for (const int number : bands) flush_blocks(*dataset.GetRasterBand(number));
  if (driver_name(dataset) != "VRT" || GDALGetCacheUsed64() > kToleratedBytes) flush_block_cache(dataset);
}

// A band that is tagged as alpha is judged by runs of pixels on a lattice over the image.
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
    flush_block_cache(dataset);
    // Going on would decode a whole PNG only to confirm it.
    if (i > 0 && levels.size() == 1 && visible >= length && is_stream(dataset)) return true;
  }
  if (is_stream(dataset) && levels.size() < kLeastDataLevels) return true;
  return visible > 0 && is_opaque(levels.rbegin()->first, band) && 2 * levels.rbegin()->second >= visible;
}

}  // namespace

BandDecoder::BandDecoder(std::string name, GDALDataset& dataset, const OpenOptions& options, int alpha)
    : name_(std::move(name)) {
  choose_bands(dataset, options);
  GDALRasterBand& first = *dataset.GetRasterBand(band());
  const GDALDataType stored = first.GetRasterDataType();
  const std::optional<SampleType> type = sample_type(stored);
  if (!type) {
    const char* known = GDALGetDataTypeName(stored);
    throw InputError(fmt::format("{}: samples of type {} are not supported", name_,
                                 known != nullptr ? known : std::to_string(stored)));
  }
  signed_bytes_ = has_signed_bytes(first);
  info_ = {size_of(dataset), signed_bytes_ ? SampleType::int16 : *type, band_no_data(first, options)};

  const int flags = first.GetMaskFlags();
  // GDAL makes a mask of a colour that the dataset, and not each band, declares as no-data.
  const bool by_colour = flags == (GMF_PER_DATASET | GMF_NODATA) && !info_.no_data;
  mask_ = options.masks && (by_colour || (flags & (GMF_ALL_VALID | GMF_ALPHA | GMF_NODATA)) == 0);

  if (bands_.size() == 3) {
    const auto level = [&](int k) {
      return as_stored(band_no_data(*dataset.GetRasterBand(bands_[k]), options), info_.type);
    };
    if (level(0) && level(1) && level(2))
      missing_colour_.emplace(std::array{*level(0), *level(1), *level(2)}, info_.type);
    if (colour_ || (missing_colour_ && missing_colour_->needs_all)) {
      info_ = {info_.size, floating_type(info_.type), std::nullopt};
    } else {
      bands_ = {band()};
      own_index_ = 0;
      missing_colour_.reset();
    }
  } else if (options.band == 0) {
    white_ = white_level(dataset);
    if (white_ && info_.no_data) info_.no_data = *white_ - *info_.no_data;
    // A table's colours have 8 bits, which would merge the levels of wider samples.
    if (first.GetColorTable() != nullptr && info_.type == SampleType::uint8)
      read_palette(*first.GetColorTable());
  }
  alpha_ = options.masks && alpha != 0 && alpha != band();
  if (alpha_) bands_.push_back(alpha);
  if (alpha_ || mask_) info_.type = floating_type(info_.type);
}

void BandDecoder::choose_bands(GDALDataset& dataset, const OpenOptions& options) {
  require_band(name_, options.band, dataset.GetRasterCount());
  bands_ = {find_band(dataset, GCI_RedBand), find_band(dataset, GCI_GreenBand),
            find_band(dataset, GCI_BlueBand)};
  const bool has_colour = std::ranges::all_of(bands_, [&](int band) {
    return band != 0 && GDALDataTypeIsComplex(dataset.GetRasterBand(band)->GetRasterDataType()) == 0;
  });
  colour_ = has_colour && options.band == 0;
  if (const auto own = std::ranges::find(bands_, options.band);
      has_colour && options.whole_colours && own != bands_.end()) {
    own_index_ = static_cast<int>(own - bands_.begin());
  } else if (!colour_) {
    bands_ = {std::max(options.band, 1)};
  }
}

void BandDecoder::read_palette(const GDALColorTable& table) {
  const int count = table.GetColorEntryCount();
  const std::optional<double> no_data = info_.no_data;
  bool identity = true;
  bool whole = true;
  for (int index = 0; index < count; ++index) {
    GDALColorEntry entry{};
    table.GetColorEntryAsRGB(index, &entry);
    const double level = luma(entry.c1, entry.c2, entry.c3);
    const double value = entry.c4 == 0 || no_data == index ? kMissing : level;
    identity = identity && (value == index || no_data == index);
    whole = whole && value == std::floor(value);
    palette_.push_back(value);
  }
  if (identity) {
    palette_.clear();
    return;
  }
  if (!whole) info_.type = SampleType::float32;
  info_.no_data.reset();
}

bool BandDecoder::is_verbatim() const {
  return bands_.size() == 1 && !mask_ && !signed_bytes_ && !white_ && palette_.empty();
}

void BandDecoder::watch_sizes(const std::vector<std::string>& files) {
  FileSizes sizes;
  for (const std::string& file : files) {
    std::error_code error;
    const Index bytes = std::filesystem::file_size(file, error);
    // Viewers rewrite the statistics in an .aux.xml, which holds no pixel.
    if (!error && !file.ends_with(".aux.xml")) sizes.emplace_back(file, bytes);
  }
  watched_ = std::make_shared<FileSizes>(std::move(sizes));
}

void BandDecoder::require_unshrunk() const {
  for (const auto& [file, had] : *watched_) {
    std::error_code error;  // A file that was deleted or renamed is still whole for those who have it open.
    const Index bytes = std::filesystem::file_size(file, error);
    if (error || bytes >= had) continue;
    throw InputError(fmt::format("{}: truncated while it was being read: {} has {} bytes of {}", name_,
                                 file == name_ ? "the file" : file, bytes, had));
  }
}

void BandDecoder::decode(GDALDataset& dataset, const Rect& area, std::byte* out, bool keep) const {
  const GdalErrors errors;
  const DecodingSettings settings(netcdf_as_stored_);
  const CPLErr result = is_verbatim() ? read_bands(dataset, bands_, area, gdal_type(info_.type), out)
                                      : read_combined(dataset, area, out);
  if (!keep) flush_block_cache(dataset, bands_);
  require_unshrunk();
  errors.check(name_, "truncated or damaged", result);
  if (!keep) require_sound_deflate(name_, dataset, bands_, area);
}

void BandDecoder::decode_all(std::span<const BandDecoder> decoders, GDALDataset& dataset, const Rect& area,
                             std::byte* out) {
  const BandDecoder& first = decoders.front();
  const bool alike = std::ranges::all_of(decoders, [&](const BandDecoder& other) {
    return other.is_verbatim() && other.info_.type == first.info_.type;
  });
  if (decoders.size() == 1) return first.decode(dataset, area, out);

  // One call for all bands goes block by block. Decoders that need more then find their blocks in GDAL's
  // cache.
  const GdalErrors errors;
  const DecodingSettings settings(first.netcdf_as_stored_);
  std::vector<int> bands(decoders.size());
  std::ranges::transform(decoders, bands.begin(), &BandDecoder::band);
  const CPLErr result = dataset.RasterIO(GF_Read, area.col, area.row, area.cols, area.rows, out, area.cols,
                                         area.rows, alike ? gdal_type(first.info_.type) : GDT_Byte,
                                         std::ssize(bands), bands.data(), 0, 0, 0, nullptr);
  for (const BandDecoder& decoder : decoders) {
    if (&decoder == &first || decoder.watched_ != first.watched_) decoder.require_unshrunk();
  }
  errors.check(first.name_, "truncated or damaged", result);
  require_sound_deflate(first.name_, dataset, bands, area);
  for (const BandDecoder& decoder : decoders) {
    if (!alike) decoder.decode(dataset, area, out, /*keep=*/true);
    out += area.area() * sample_bytes(decoder.info_.type);
  }
  flush_block_cache(dataset);
}

CPLErr BandDecoder::read_combined(GDALDataset& dataset, const Rect& area, std::byte* out) const {
  const Index parts = is_complex(info_.type) ? 2 : 1;
  const GDALDataType wide = parts == 2 ? GDT_CFloat64 : GDT_Float64;
  const Index stride = parts * std::ssize(bands_);
  std::vector<double> samples(area.area() * stride);
  std::vector<std::uint8_t> valid(area.area(), 1);
  CPLErr result = read_bands(dataset, bands_, area, wide, samples.data());
  if (mask_ && result == CE_None) {
    result = dataset.GetRasterBand(band())->GetMaskBand()->RasterIO(GF_Read, area.col, area.row, area.cols,
                                                                    area.rows, valid.data(), area.cols,
                                                                    area.rows, GDT_Byte, 0, 0, nullptr);
  }
  for (Index k = 0; k < area.area(); ++k) {
    double* pixel = &samples[k * stride];
    const bool hidden = valid[k] == 0 || (alpha_ && pixel[stride - parts] == 0);
    pixel[0] = hidden ? kMissing : grey(pixel);
  }
  GDALCopyWords64(samples.data(), wide, stride * sizeof(double), out, gdal_type(info_.type),
                  sample_bytes(info_.type), area.area());
  return result;
}

double BandDecoder::grey(const double* samples) const {
  if (missing_colour_ && missing_colour_->matches(samples[0], samples[1], samples[2])) return kMissing;
  if (colour_) return luma(samples[0], samples[1], samples[2]);
  const double value = samples[own_index_];
  if (white_) return *white_ - value;
  if (!palette_.empty()) {
    return value >= 0 && value < std::ssize(palette_) ? palette_[static_cast<std::size_t>(value)] : kMissing;
  }
  return signed_bytes_ && value > 127 ? value - 256 : value;
}

std::optional<double> white_level(GDALDataset& dataset) {
  GDALRasterBand& band = *dataset.GetRasterBand(1);
  const GDALDataType type = band.GetRasterDataType();
  if ((type != GDT_UInt16 && type != GDT_UInt32) ||
      metadata(dataset, "MINISWHITE", "IMAGE_STRUCTURE") != "YES")
    return std::nullopt;
  return std::exp2(
             to_number(metadata(band, "NBITS", "IMAGE_STRUCTURE")).value_or(GDALGetDataTypeSizeBits(type))) -
         1;
}

int find_alpha(const std::string& name, GDALDataset& dataset) {
  for (GDALRasterBand* band : dataset.GetBands()) {
    if (band->GetBand() > 1 && band->GetColorInterpretation() == GCI_AlphaBand &&
        holds_opacity(name, dataset, *band))
      return band->GetBand();
  }
  return 0;
}

}  // namespace subpix::io
