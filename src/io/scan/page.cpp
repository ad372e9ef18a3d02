#include "io/scan/page.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <utility>

#include "io/raster/band_decoder.h"
#include "io/raster/decoded_source.h"
#include "io/raster/direct_source.h"
#include "io/raster/orientation.h"
#include "io/scan/masked_tile.h"
#include "io/text_file.h"

namespace subpix::io {
namespace {

constexpr Index kBufferBytes = 1 << 18;  // Stays in the cache, yet takes few system calls.

/// While it lives, GDAL on this thread does not list the folder of each file that it opens, which would
/// make a scan's cost quadratic. Formats other than TIFF may still ask for a header beside the file.
struct NoListing {
  explicit NoListing(bool tiff)
      : setting("GDAL_DISABLE_READDIR_ON_OPEN", tiff ? "EMPTY_DIR" : "TRUE", false) {}
  CPLConfigOptionSetter setting;
};

class DecodedBand final : public ImageSource {
 public:
  /// Band 0 is the grey.
  DecodedBand(const Page& page, int band) : tiff_(page.tiff) {
    const NoListing no_listing(tiff_);
    const GdalErrors ignored;
    Dataset dataset = open_complete(page.name);
    if (size_of(*dataset) != page.size) throw InputError(page.name + ": changed while it was being read");
    BandDecoder decoder(page.name, *dataset, {.band = band, .no_data = page.no_data, .masks = false});
    decoder.watch({page.name});
    pixels_ = make_decoded_source(std::move(dataset), std::move(decoder));
  }

  [[nodiscard]] const ImageInfo& info() const override { return pixels_->info(); }
  void read(const Rect& area, void* out, Index row_bytes) const override {
    const NoListing no_listing(tiff_);  // Each thread opens the file again.
    pixels_->read(area, out, row_bytes);
  }

 private:
  bool tiff_;
  std::unique_ptr<ImageSource> pixels_;
};

/// Makes one sample of each pixel, whose `samples` values lie side by side in the rows of `stored`.
class DerivedBand final : public ImageSource {
 public:
  using ConvertRow = std::function<void(const double* stored, double* out, Index pixels)>;

  DerivedBand(std::unique_ptr<ImageSource> stored, int samples, const ImageInfo& info, ConvertRow convert)
      : stored_(std::move(stored)), samples_(samples), info_(info), convert_(std::move(convert)) {}

  [[nodiscard]] const ImageInfo& info() const override { return info_; }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    if (area.empty()) return;
    const SampleType type = stored_->info().type;
    const Index width = area.cols * samples_;
    const Index stride = width * sample_bytes(type);
    const Index step = std::clamp<Index>(kBufferBytes / stride, 1, area.rows);
    std::vector<std::byte> buffer(step * stride);
    std::vector<double> before(width);
    std::vector<double> after(area.cols);
    for (Index y = 0; y < area.rows; ++y) {
      if (y % step == 0) {
        const Rect part{area.row + y, area.col * samples_, std::min(step, area.rows - y), width};
        stored_->read(part, buffer.data(), stride);
      }
      GDALCopyWords64(&buffer[y % step * stride], gdal_type(type), sample_bytes(type), before.data(),
                      GDT_Float64, sizeof(double), width);
      convert_(before.data(), after.data(), area.cols);
      GDALCopyWords64(after.data(), GDT_Float64, sizeof(double), static_cast<std::byte*>(out) + y * row_bytes,
                      gdal_type(info_.type), sample_bytes(info_.type), area.cols);
    }
  }

 private:
  std::unique_ptr<ImageSource> stored_;
  int samples_;
  ImageInfo info_;
  ConvertRow convert_;
};

std::unique_ptr<ImageSource> open_direct(const Page& page) {
  const Size size{page.size.rows, page.size.cols * page.samples};
  return std::make_unique<DirectSource>(*page.layout, ImageInfo{size, page.type, page.no_data});
}

/// `value` gives a pixel's result from its stored samples, of which it is handed the one in `band`. The
/// others follow only in an uncompressed page.
template <class Value>
std::unique_ptr<ImageSource> derive(const Page& page, int band, SampleType type, Value value) {
  const int samples = page.layout ? page.samples : 1;
  const int first = page.layout ? band - 1 : 0;
  ImageInfo info{page.size, type, page.no_data};
  if (page.no_data && page.white) info.no_data = *page.white - *page.no_data;
  return std::make_unique<DerivedBand>(
      page.layout ? open_direct(page) : std::make_unique<DecodedBand>(page, band), samples, info,
      [samples, first, value](const double* stored, double* out, Index pixels) {
        for (Index x = 0; x < pixels; ++x) out[x] = value(stored + x * samples + first);
      });
}

/// Indices beyond the palette are black.
template <class Shade>
std::unique_ptr<ImageSource> look_up(const Page& page, SampleType type, Shade shade) {
  std::vector<double> table;
  table.reserve(page.palette.size());
  for (const auto& colour : page.palette) table.push_back(shade(colour));
  return derive(page, 1, type, [table](const double* index) {
    return *index >= 0 && *index < std::ssize(table) ? table[static_cast<std::size_t>(*index)] : 0;
  });
}

/// Whether a palette is a display table, such as a grey or green ramp or a heat map, under which the samples
/// are intensities. Such a table is full and changes gently, whereas a picture's colours come in no order.
bool is_display_table(const std::vector<std::array<std::uint8_t, 3>>& palette) {
  constexpr int kGentleStep = 16;  // Of 255.
  constexpr int kLeastSteps = 16;
  constexpr int kMostJumps = 2;  // The two ends may be marked, to show clipping.
  if (palette.size() < 256) return false;
  int steps = 0;
  int jumps = 0;
  for (std::size_t k = 1; k < palette.size(); ++k) {
    int change = 0;
    for (int part = 0; part < 3; ++part)
      change = std::max(change, std::abs(palette[k][part] - palette[k - 1][part]));
    if (change > 0) ++(change > kGentleStep ? jumps : steps);
  }
  return steps >= kLeastSteps && jumps <= kMostJumps;
}

/// Empty if the indices are themselves the values.
std::vector<std::array<std::uint8_t, 3>> read_palette(const GDALColorTable& table) {
  std::vector<std::array<std::uint8_t, 3>> palette;
  bool identity = true;
  for (int index = 0; index < table.GetColorEntryCount(); ++index) {
    GDALColorEntry entry{};
    table.GetColorEntryAsRGB(index, &entry);
    identity = identity && entry.c1 == index && entry.c2 == index && entry.c3 == index;
    palette.push_back({static_cast<std::uint8_t>(entry.c1), static_cast<std::uint8_t>(entry.c2),
                       static_cast<std::uint8_t>(entry.c3)});
  }
  if (identity || is_display_table(palette)) palette.clear();
  return palette;
}

/// The colour of a display table's brightest value, as 0xRRGGBBAA, if the table is a ramp of that one colour.
std::optional<std::uint32_t> ramp_colour(const GDALColorTable& table) {
  std::vector<std::array<std::uint8_t, 3>> colours;
  for (int index = 0; index < table.GetColorEntryCount(); ++index) {
    const GDALColorEntry& entry = *table.GetColorEntry(index);
    colours.push_back({static_cast<std::uint8_t>(entry.c1), static_cast<std::uint8_t>(entry.c2),
                       static_cast<std::uint8_t>(entry.c3)});
  }
  return tint_of(colours);
}

/// ENVI's wavelengths, in nanometres.
std::optional<double> wavelength_of(GDALRasterBand& band) {
  const std::string unit = lower_case(metadata(band, "wavelength_units"));
  const std::optional<double> value = to_number(metadata(band, "wavelength"));
  if (!value || *value <= 0) return std::nullopt;
  if (unit == "nanometers" || unit == "nm") return value;
  if (unit == "micrometers" || unit == "um") return 1000 * *value;
  return std::nullopt;
}

ChannelMetadata describe_band(GDALRasterBand& band) {
  ChannelMetadata stated{.emission = wavelength_of(band),
                         .unit = band.GetUnitType(),
                         .scale = band.GetScale(),
                         .offset = band.GetOffset()};
  if (const GDALColorTable* table = band.GetColorTable()) stated.colour = ramp_colour(*table);
  return stated;
}

std::unique_ptr<ImageSource> open_values(const Page& page, int channel) {
  if (!page.palette.empty())
    return look_up(page, page.type, [channel](const auto& colour) { return colour[channel]; });
  const int band = page.bands[channel];
  if (!page.white) return open_band(page, band);
  return derive(page, band, page.type,
                [white = *page.white](const double* sample) { return white - *sample; });
}

std::unique_ptr<ImageSource> open_luma(const Page& page) {
  const auto grey = [](const auto& colour) { return luma(colour[0], colour[1], colour[2]); };
  if (!page.palette.empty()) return look_up(page, SampleType::float32, grey);
  if (!page.layout) return std::make_unique<DecodedBand>(page, 0);
  return derive(page, 1, page.type == SampleType::float64 ? page.type : SampleType::float32, grey);
}

std::unique_ptr<ImageSource> as_displayed(const Page& page, std::unique_ptr<ImageSource> source) {
  if (page.masked) source = masked(std::move(source), *open_band(page, page.alpha));
  return upright(std::move(source), page.orientation);
}

/// The general reader's message for an unknown format offers flags that tiles do not have.
Dataset open_tile(const std::string& name) try { return open_complete(name); } catch (const InputError&) {
  if (GDALIdentifyDriverEx(name.c_str(), GDAL_OF_RASTER, nullptr, nullptr) != nullptr) throw;
  throw InputError(name + ": cannot be opened: not in a known image format");
}

}  // namespace

Page probe_page(const std::string& name, bool tiff, bool ignore_palette, std::vector<std::string>& files) {
  const NoListing no_listing(tiff);
  const GdalErrors ignored;
  const Dataset dataset = open_tile(name);
  if (dataset->GetRasterCount() == 0) throw InputError(name + ": holds no image");
  Page page{name, tiff, size_of(*dataset),
            BandDecoder(name, *dataset, {.band = 1, .masks = false}).info().type};
  if (is_complex(page.type)) throw InputError(name + ": its samples are complex, and a tile's must be real");

  std::vector<GDALColorInterp> roles;
  for (GDALRasterBand* band : dataset->GetBands()) {
    const bool alpha = !roles.empty() && band->GetColorInterpretation() == GCI_AlphaBand;
    if (alpha && (!tiff || tiff_alpha_may_be_mask(page.type))) page.alpha = band->GetBand();
    if (band->GetRasterDataType() != dataset->GetRasterBand(1)->GetRasterDataType()) {
      throw InputError(name + ": its bands differ in their type of sample");
    }
    if (page.alpha != band->GetBand()) roles.push_back(band->GetColorInterpretation());
    page.metadata.push_back(describe_band(*band));
    page.bands.push_back(band->GetBand());
    page.band_names.emplace_back(band->GetDescription());
  }
  page.rgb = roles == std::vector{GCI_RedBand, GCI_GreenBand, GCI_BlueBand};
  GDALRasterBand& first = *dataset->GetRasterBand(1);
  page.stored = first.GetRasterDataType();
  page.orientation = read_orientation(*dataset);
  int has_no_data = 0;
  if (const double value = first.GetNoDataValue(&has_no_data); has_no_data != 0) page.no_data = value;
  // Wider samples are a camera's, whatever palette comes with them.
  if (first.GetColorTable() != nullptr && !ignore_palette && page.type == SampleType::uint8)
    page.palette = read_palette(*first.GetColorTable());
  if (!page.palette.empty()) {
    page.rgb = true;
    page.bands = {1, 1, 1};
    page.metadata.clear();
    page.masked = page.alpha != 0;
  }
  // For these, the list costs a search for overviews and finds nothing that is read.
  if (const std::string_view driver = driver_name(*dataset); !tiff && driver != "JPEG" && driver != "PNG") {
    const CPLStringList behind(dataset->GetFileList());
    files.insert(files.end(), behind.List(), behind.List() + behind.size());
  }
  return page;
}

std::optional<std::uint32_t> tint_of(std::span<const std::array<std::uint8_t, 3>> table) {
  constexpr double kMostBend = 8;  // Of 255.
  if (table.size() < 256) return std::nullopt;
  const auto& top = table.back();
  for (std::size_t k = 0; k < table.size(); ++k) {
    const double share = static_cast<double>(k) / static_cast<double>(table.size() - 1);
    for (int part = 0; part < 3; ++part) {
      if (std::abs(table[k][part] - share * top[part]) > kMostBend) return std::nullopt;
    }
  }
  return std::uint32_t{top[0]} << 24U | std::uint32_t{top[1]} << 16U | std::uint32_t{top[2]} << 8U | 0xFFU;
}

std::unique_ptr<ImageSource> open_band(const Page& page, int band) {
  if (!page.layout) return std::make_unique<DecodedBand>(page, band);
  if (page.samples == 1) return open_direct(page);
  return derive(page, band, page.type, [](const double* sample) { return *sample; });
}

std::unique_ptr<ImageSource> open_channel(const Page& page, int channel) {
  std::unique_ptr<ImageSource> source = as_displayed(page, open_values(page, channel));
  if (!page.unpack) return source;
  const ImageInfo stored = source->info();
  return std::make_unique<DerivedBand>(
      std::move(source), 1, ImageInfo{stored.size, page.channel_type(), std::nullopt},
      [no_data = as_stored(stored.no_data, stored.type), stated = page.metadata_of(channel)](
          const double* in, double* out, Index pixels) {
        for (Index x = 0; x < pixels; ++x)
          out[x] = in[x] == no_data ? NAN : in[x] * stated.scale + stated.offset;
      });
}

std::unique_ptr<ImageSource> open_grey(const Page& page) {
  return as_displayed(page, open_luma(page));
}

}  // namespace subpix::io
