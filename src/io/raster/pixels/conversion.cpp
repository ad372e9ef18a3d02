#include "io/raster/pixels/conversion.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "core/rect.h"
#include "core/samples.h"
#include "io/gdal_support.h"
#include "subpix/io/raster.h"

namespace subpix::io {
namespace {

using Sources = std::vector<std::unique_ptr<ImageSource>>;

void to_doubles(const std::byte* samples, SampleType type, double* out, Index count) {
  GDALCopyWords64(samples, gdal_type(type), sample_bytes(type), out, GDT_Float64, sizeof(double), count);
}

double value_or_nan(double sample, std::optional<double> no_data = std::nullopt) {
  return sample == no_data || !std::isfinite(sample) ? NAN : sample;
}

/// Computes each pixel, in double precision, from sources of one type that have `samples` values for a pixel.
class ComputedBand final : public ImageSource {
 public:
  /// `stored` holds the same row of each source, one after another.
  using ComputeRow = std::function<void(const double* stored, double* out, Index pixels)>;

  ComputedBand(Sources sources, int samples, const ImageInfo& info, ComputeRow compute)
      : sources_(std::move(sources)), samples_(samples), info_(info), compute_(std::move(compute)) {}

  [[nodiscard]] const ImageInfo& info() const override { return info_; }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    if (area.empty()) return;
    const SampleType type = sources_.front()->info().type;
    const Index width = area.cols * samples_;
    const Index source_bytes = width * sample_bytes(type);
    const Index stride = source_bytes * std::ssize(sources_);
    const Index step = std::clamp<Index>(kConversionBytes / stride, 1, area.rows);
    std::vector<std::byte> buffer(step * stride);
    std::vector<double> before(width * sources_.size());
    std::vector<double> after(area.cols);
    for (Index y = 0; y < area.rows; ++y) {
      if (y % step == 0) {
        const Rect part{area.row + y, area.col * samples_, std::min(step, area.rows - y), width};
        for (Index k = 0; k < std::ssize(sources_); ++k)
          sources_[k]->read(part, &buffer[k * source_bytes], stride);
      }
      to_doubles(&buffer[y % step * stride], type, before.data(), std::ssize(before));
      compute_(before.data(), after.data(), area.cols);
      GDALCopyWords64(after.data(), GDT_Float64, sizeof(double), static_cast<std::byte*>(out) + y * row_bytes,
                      gdal_type(info_.type), sample_bytes(info_.type), area.cols);
    }
  }

 private:
  Sources sources_;
  int samples_;
  ImageInfo info_;
  ComputeRow compute_;
};

/// `value` is given the address of a pixel's sample in the band, and returns the pixel's result.
template <class Value>
std::unique_ptr<ImageSource> for_each_pixel(InterleavedBand band, const ImageInfo& info, Value value) {
  Sources sources;
  sources.push_back(std::move(band.rows));
  return std::make_unique<ComputedBand>(
      std::move(sources), band.samples, info,
      [samples = band.samples, index = band.index, value = std::move(value)](const double* stored,
                                                                             double* out, Index pixels) {
        for (Index x = 0; x < pixels; ++x) out[x] = value(stored + x * samples + index);
      });
}

class MaskedTile final : public ImageSource {
 public:
  MaskedTile(std::unique_ptr<ImageSource> source, std::vector<bool> hidden)
      : source_(std::move(source)), info_(source_->info()), hidden_(std::move(hidden)) {
    if (GDALDataTypeIsFloating(gdal_type(info_.type)) == 0) info_.no_data = info_.no_data.value_or(0);
  }

  [[nodiscard]] const ImageInfo& info() const override { return info_; }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    source_->read(area, out, row_bytes);
    const double missing = info_.no_data.value_or(NAN);
    std::byte sample[sizeof(double)];
    GDALCopyWords64(&missing, GDT_Float64, 0, sample, gdal_type(info_.type), 0, 1);
    const Index bytes = sample_bytes(info_.type);
    for (Index y = 0; y < area.rows; ++y) {
      for (Index x = 0; x < area.cols; ++x) {
        if (hidden_[(area.row + y) * info_.size.cols + area.col + x])
          std::memcpy(static_cast<std::byte*>(out) + y * row_bytes + x * bytes, sample, bytes);
      }
    }
  }

 private:
  std::unique_ptr<ImageSource> source_;
  ImageInfo info_;
  std::vector<bool> hidden_;
};

SampleType complex_type(SampleType part) {
  if (part == SampleType::int16) return SampleType::complex_int16;
  return part == SampleType::float64 ? SampleType::complex128 : SampleType::complex64;
}

class ComplexSource final : public ImageSource {
 public:
  ComplexSource(std::unique_ptr<Raster> real, std::unique_ptr<Raster> imaginary)
      : parts_{std::move(real), std::move(imaginary)}, info_(parts_[0]->info()) {
    info_.type = complex_type(info_.type);
  }

  [[nodiscard]] const ImageInfo& info() const override { return info_; }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    if (area.empty()) return;
    const SampleType stored = parts_[0]->info().type;
    const Index stored_row = area.cols * sample_bytes(stored);
    const Index pixel_bytes = sample_bytes(info_.type);
    const GDALDataType half = GDALGetNonComplexDataType(gdal_type(info_.type));
    const Index most = std::clamp<Index>(kConversionBytes / stored_row, 1, area.rows);
    std::vector<std::byte> buffer(most * stored_row);
    for (Index row = 0; row < area.rows; row += most) {
      const Index rows = std::min(most, area.rows - row);
      for (int part = 0; part < 2; ++part) {
        parts_[part]->read({area.row + row, area.col, rows, area.cols}, buffer.data(), stored_row);
        std::byte* const first = static_cast<std::byte*>(out) + row * row_bytes + part * pixel_bytes / 2;
        for (Index y = 0; y < rows; ++y) {
          GDALCopyWords64(&buffer[y * stored_row], gdal_type(stored), sample_bytes(stored),
                          first + y * row_bytes, half, pixel_bytes, area.cols);
        }
      }
    }
  }

 private:
  std::array<std::unique_ptr<Raster>, 2> parts_;
  ImageInfo info_;
};

}  // namespace

std::optional<double> as_stored(std::optional<double> no_data, SampleType type) {
  if (!no_data || !std::isfinite(*no_data)) return std::nullopt;
  if (type != SampleType::float32 && type != SampleType::complex64) return no_data;
  constexpr double kLargest = std::numeric_limits<float>::max();
  return static_cast<float>(std::clamp(*no_data, -kLargest, kLargest));
}

bool is_colour_level(double no_data, SampleType type) {
  return no_data == 0 || no_data == 255 || type == SampleType::uint8 || type == SampleType::uint16;
}

SampleType floating_type(SampleType type) {
  if (is_double(type)) return type;
  return is_complex(type) ? SampleType::complex64 : SampleType::float32;
}

MissingColour::MissingColour(const std::array<double, 3>& no_data, SampleType type)
    : levels(no_data),
      needs_all(std::ranges::all_of(no_data, [type](double level) { return is_colour_level(level, type); })) {
}

std::unique_ptr<ImageSource> deinterleaved(InterleavedBand band, const ImageInfo& info) {
  return for_each_pixel(std::move(band), info, [](const double* sample) { return *sample; });
}

std::unique_ptr<ImageSource> inverted(InterleavedBand band, const ImageInfo& info, double white) {
  return for_each_pixel(std::move(band), info, [white](const double* sample) { return white - *sample; });
}

std::unique_ptr<ImageSource> looked_up(InterleavedBand band, const ImageInfo& info,
                                       std::vector<double> table) {
  return for_each_pixel(std::move(band), info, [table = std::move(table)](const double* index) {
    return *index >= 0 && *index < std::ssize(table) ? table[static_cast<std::size_t>(*index)] : 0;
  });
}

std::unique_ptr<ImageSource> grey_of(InterleavedBand band, const ImageInfo& info) {
  return for_each_pixel(std::move(band), info,
                        [](const double* rgb) { return luma(rgb[0], rgb[1], rgb[2]); });
}

std::unique_ptr<ImageSource> rescaled(std::unique_ptr<ImageSource> source, double scale, double offset,
                                      SampleType type) {
  const ImageInfo stored = source->info();
  return for_each_pixel(
      {std::move(source)}, {stored.size, type, std::nullopt},
      [scale, offset, no_data = as_stored(stored.no_data, stored.type)](const double* sample) {
        return value_or_nan(*sample, no_data) * scale + offset;
      });
}

std::unique_ptr<ImageSource> combined(Sources bands, std::unique_ptr<ImageSource> alpha, bool grey,
                                      std::optional<double> no_data) {
  const ImageInfo stored = bands.front()->info();
  std::optional<MissingColour> missing;
  if (const auto level = as_stored(no_data, stored.type))
    missing.emplace(std::array{*level, *level, *level}, stored.type);
  const Index colours = std::ssize(bands);
  const bool has_alpha = alpha != nullptr;
  if (has_alpha) bands.push_back(std::move(alpha));
  const auto compute = [=](const double* rows, double* out, Index pixels) {
    const Index next = colours == 3 ? pixels : 0;  // A single band stands for all three colours.
    for (Index x = 0; x < pixels; ++x) {
      const double red = value_or_nan(rows[x]);
      const double green = value_or_nan(rows[next + x]);
      const double blue = value_or_nan(rows[2 * next + x]);
      const bool hidden =
          (has_alpha && rows[colours * pixels + x] == 0) || (missing && missing->matches(red, green, blue));
      out[x] = hidden ? NAN : grey ? luma(red, green, blue) : red;
    }
  };
  return std::make_unique<ComputedBand>(
      std::move(bands), 1, ImageInfo{stored.size, floating_type(stored.type), std::nullopt}, compute);
}

std::unique_ptr<ImageSource> unpacked(std::unique_ptr<Raster> raster) {
  if (is_complex(raster->info().type))
    throw InputError(raster->frame().name + ": its samples cannot be complex");
  const BandLabel label = raster->label();
  if (label.scale == 1 && label.offset == 0) return raster;
  return rescaled(std::move(raster), label.scale, label.offset, SampleType::float64);
}

std::vector<double> read_numbers(const ImageSource& source, const Rect& area) {
  const ImageInfo& info = source.info();
  const Index bytes = sample_bytes(info.type);
  std::vector<std::byte> stored(area.area() * bytes);
  source.read(area, stored.data(), area.cols * bytes);
  std::vector<double> values(area.area());
  to_doubles(stored.data(), info.type, values.data(), area.area());
  for (double& value : values) value = value_or_nan(value, info.no_data);
  return values;
}

std::unique_ptr<ImageSource> masked(std::unique_ptr<ImageSource> source, const ImageSource& alpha) {
  constexpr Index kStripRows = 64;
  const Size size = alpha.info().size;
  std::vector<bool> hidden;
  bool any = false;
  for (Index top = 0; top < size.rows; top += kStripRows) {
    for (const double value : read_numbers(alpha, overlap(whole(size), {top, 0, kStripRows, size.cols}))) {
      hidden.push_back(!(value > 0));
      any = any || hidden.back();
    }
  }
  if (!any) return source;
  return std::make_unique<MaskedTile>(std::move(source), std::move(hidden));
}

std::unique_ptr<ImageSource> make_complex_source(std::unique_ptr<Raster> real,
                                                 std::unique_ptr<Raster> imaginary) {
  const ImageInfo& a = real->info();
  const ImageInfo& b = imaginary->info();
  if (a.size != b.size || a.type != b.type || is_complex(a.type)) {
    throw InputError(
        fmt::format("{}: is not the imaginary part of {}: both must be real, of one size and type",
                    imaginary->frame().name, real->frame().name));
  }
  return std::make_unique<ComplexSource>(std::move(real), std::move(imaginary));
}

}  // namespace subpix::io
