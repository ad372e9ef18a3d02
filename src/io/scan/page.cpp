#include "io/scan/page.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "io/band_decoder.h"
#include "io/decoded_source.h"
#include "io/direct_source.h"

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
    Dataset dataset = open_dataset(page.name);
    if (size_of(*dataset) != page.size) throw InputError(page.name + ": changed while it was being read");
    BandDecoder decoder(page.name, *dataset, {.band = band, .masks = false});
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
  return std::make_unique<DirectSource>(*page.layout, ImageInfo{size, page.type, std::nullopt});
}

/// `value` gives a pixel's result from its stored samples.
template <class Value>
std::unique_ptr<ImageSource> derive(const Page& page, SampleType type, Value value) {
  const int samples = page.layout ? page.samples : 1;
  return std::make_unique<DerivedBand>(
      page.layout ? open_direct(page) : std::make_unique<DecodedBand>(page, 1), samples,
      ImageInfo{page.size, type, std::nullopt},
      [samples, value](const double* stored, double* out, Index pixels) {
        for (Index x = 0; x < pixels; ++x) out[x] = value(stored + x * samples);
      });
}

/// Indices beyond the palette are black.
template <class Shade>
std::unique_ptr<ImageSource> look_up(const Page& page, SampleType type, Shade shade) {
  std::vector<double> table;
  table.reserve(page.palette.size());
  for (const auto& colour : page.palette) table.push_back(shade(colour));
  return derive(page, type, [table](const double* index) {
    return *index >= 0 && *index < std::ssize(table) ? table[static_cast<std::size_t>(*index)] : 0;
  });
}

/// Empty if each index stands for its own grey.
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
  if (identity) palette.clear();
  return palette;
}

}  // namespace

Page probe_page(const std::string& name, bool tiff, std::vector<std::string>& files) {
  const NoListing no_listing(tiff);
  const GdalErrors ignored;
  const Dataset dataset = open_complete(name);
  if (dataset->GetRasterCount() == 0) throw InputError(name + ": holds no image");
  Page page{name, tiff, size_of(*dataset),
            BandDecoder(name, *dataset, {.band = 1, .masks = false}).info().type};
  if (is_complex(page.type)) throw InputError(name + ": its samples are complex, and a tile's must be real");

  std::vector<GDALColorInterp> roles;
  for (GDALRasterBand* band : dataset->GetBands()) {
    if (!roles.empty() && band->GetColorInterpretation() == GCI_AlphaBand) continue;
    if (band->GetRasterDataType() != dataset->GetRasterBand(1)->GetRasterDataType()) {
      throw InputError(name + ": its bands differ in their type of sample");
    }
    roles.push_back(band->GetColorInterpretation());
    page.bands.push_back(band->GetBand());
    page.band_names.emplace_back(band->GetDescription());
  }
  page.rgb = roles == std::vector{GCI_RedBand, GCI_GreenBand, GCI_BlueBand};
  if (const GDALColorTable* table = dataset->GetRasterBand(1)->GetColorTable())
    page.palette = read_palette(*table);
  if (!page.palette.empty()) {
    page.rgb = true;
    page.bands = {1, 1, 1};
    page.type = SampleType::uint8;
  }
  // For these, the list costs a search for overviews and finds nothing that is read.
  if (const std::string_view driver = driver_name(*dataset); !tiff && driver != "JPEG" && driver != "PNG") {
    const CPLStringList behind(dataset->GetFileList());
    files.insert(files.end(), behind.List(), behind.List() + behind.size());
  }
  return page;
}

std::unique_ptr<ImageSource> open_channel(const Page& page, int channel) {
  if (!page.palette.empty())
    return look_up(page, page.type, [channel](const auto& colour) { return colour[channel]; });
  const int band = page.bands[channel];
  if (!page.layout) return std::make_unique<DecodedBand>(page, band);
  if (page.samples == 1) return open_direct(page);
  return derive(page, page.type, [band](const double* pixel) { return pixel[band - 1]; });
}

std::unique_ptr<ImageSource> open_grey(const Page& page) {
  const auto grey = [](const auto& colour) { return luma(colour[0], colour[1], colour[2]); };
  if (!page.palette.empty()) return look_up(page, SampleType::float32, grey);
  if (!page.layout) return std::make_unique<DecodedBand>(page, 0);
  return derive(page, page.type == SampleType::float64 ? page.type : SampleType::float32, grey);
}

}  // namespace subpix::io
