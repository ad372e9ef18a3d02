#include "io/band_decoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <utility>

namespace subpix::io {
namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

/// The number of the first band with this role, or 0.
int find_band(GDALDataset& dataset, GDALColorInterp role) {
  for (GDALRasterBand* band : dataset.GetBands()) {
    if (band->GetColorInterpretation() == role) return band->GetBand();
  }
  return 0;
}

/// The narrowest type that holds `type`'s values, fractions and NaN.
SampleType floating(SampleType type) {
  if (type == SampleType::float64 || type == SampleType::complex128) return type;
  return is_complex(type) ? SampleType::complex64 : SampleType::float32;
}

std::optional<double> no_data_of(GDALRasterBand& band, const OpenOptions& options) {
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

}  // namespace

std::optional<double> as_stored(std::optional<double> no_data, SampleType type) {
  if (!no_data || !std::isfinite(*no_data)) return std::nullopt;
  if (type != SampleType::float32 && type != SampleType::complex64) return no_data;
  constexpr double kLargest = std::numeric_limits<float>::max();
  return static_cast<float>(std::clamp(*no_data, -kLargest, kLargest));
}

BandDecoder::BandDecoder(std::string name, GDALDataset& dataset, const OpenOptions& options)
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
  signed_bytes_ = stored == GDT_Byte && metadata(first, "PIXELTYPE", "IMAGE_STRUCTURE") == "SIGNEDBYTE";
  info_ = {size_of(dataset), signed_bytes_ ? SampleType::int16 : *type, no_data_of(first, options)};

  const int flags = first.GetMaskFlags();
  mask_ = options.masks && (flags & (GMF_ALL_VALID | GMF_ALPHA | GMF_NODATA)) == 0;

  if (colour_) {
    for (int k = 0; k < 3; ++k) {
      const auto value = no_data_of(*dataset.GetRasterBand(bands_[k]), options);
      if (value) missing_colour_.push_back(*value);
    }
    if (missing_colour_.size() < 3) missing_colour_.clear();
    info_.no_data.reset();
  } else if (options.band == 0 && first.GetColorTable() != nullptr && !is_complex(info_.type)) {
    read_palette(*first.GetColorTable(), info_.no_data);
  }
  if (colour_ || alpha_ || mask_) info_.type = floating(info_.type);
}

void BandDecoder::choose_bands(GDALDataset& dataset, const OpenOptions& options) {
  const int count = dataset.GetRasterCount();
  if (options.band < 0 || options.band > count) {
    throw InputError(fmt::format("{}: has no band {}; its last is {}", name_, options.band, count));
  }
  bands_ = {find_band(dataset, GCI_RedBand), find_band(dataset, GCI_GreenBand),
            find_band(dataset, GCI_BlueBand)};
  colour_ =
      options.band == 0 && std::ranges::all_of(bands_, [&](int band) {
        return band != 0 && GDALDataTypeIsComplex(dataset.GetRasterBand(band)->GetRasterDataType()) == 0;
      });
  if (!colour_) bands_ = {std::max(options.band, 1)};

  const int alpha = find_band(dataset, GCI_AlphaBand);
  alpha_ = options.masks && alpha != 0 && alpha != band();
  if (alpha_) bands_.push_back(alpha);
}

void BandDecoder::read_palette(const GDALColorTable& table, std::optional<double> no_data) {
  bool identity = true;
  bool whole = true;
  for (int index = 0; index < table.GetColorEntryCount(); ++index) {
    GDALColorEntry entry{};
    table.GetColorEntryAsRGB(index, &entry);
    const double value = entry.c4 == 0 || no_data == index ? kMissing : luma(entry.c1, entry.c2, entry.c3);
    identity = identity && (value == index || no_data == index);
    whole = whole && value == std::floor(value);
    palette_.push_back(value);
  }
  if (identity) {
    palette_.clear();
    return;
  }
  info_.type = whole ? SampleType::uint8 : SampleType::float32;
  info_.no_data.reset();
}

bool BandDecoder::is_verbatim() const {
  return !colour_ && !alpha_ && !mask_ && !signed_bytes_ && palette_.empty();
}

void BandDecoder::watch(const std::vector<std::string>& files) {
  for (const std::string& file : files) {
    std::error_code error;
    const Index bytes = std::filesystem::file_size(file, error);
    // Viewers rewrite the statistics in an .aux.xml, which holds no pixel.
    if (!error && !file.ends_with(".aux.xml")) watched_.emplace_back(file, bytes);
  }
}

void BandDecoder::require_unshrunk() const {
  for (const auto& [file, had] : watched_) {
    std::error_code error;  // A file that was deleted or renamed is still whole for those who have it open.
    const Index bytes = std::filesystem::file_size(file, error);
    if (error || bytes >= had) continue;
    throw InputError(fmt::format("{}: truncated while it was being read: {} has {} bytes of {}", name_,
                                 file == name_ ? "the file" : file, bytes, had));
  }
}

void BandDecoder::decode(GDALDataset& dataset, const Rect& area, std::byte* out, bool keep) const {
  const GdalErrors errors;
  // Otherwise the missing part of a JPEG reads as grey.
  const CPLConfigOptionSetter strict("GDAL_ERROR_ON_LIBJPEG_WARNING", "TRUE", /*bSetOnlyIfUndefined=*/true);
  const CPLErr result = is_verbatim() ? read_bands(dataset, bands_, area, gdal_type(info_.type), out)
                                      : read_combined(dataset, area, out);
  if (!keep) forget(dataset);
  require_unshrunk();
  errors.check(name_, "truncated or damaged", result);
}

void BandDecoder::forget(GDALDataset& dataset) {
  // Band by band, since flushing the dataset would rewind a PNG or JPEG decoder.
  for (GDALRasterBand* band : dataset.GetBands()) {
    band->FlushCache();
    if ((band->GetMaskFlags() & GMF_PER_DATASET) != 0) band->GetMaskBand()->FlushCache();
  }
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
  if (colour_) {
    const bool missing =
        !missing_colour_.empty() && std::equal(samples, samples + 3, missing_colour_.begin());
    return missing ? kMissing : luma(samples[0], samples[1], samples[2]);
  }
  const double value = samples[0];
  if (!palette_.empty()) {
    return value >= 0 && value < std::ssize(palette_) ? palette_[static_cast<std::size_t>(value)] : kMissing;
  }
  return signed_bytes_ && value > 127 ? value - 256 : value;
}

}  // namespace subpix::io
