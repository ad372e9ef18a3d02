#include "io/scan/page.h"

#include <algorithm>
#include <utility>

#include <gdal_priv.h>
#include "io/raster/completeness.h"
#include "io/raster/orientation.h"
#include "io/raster/pixels/band_decoder.h"
#include "io/raster/pixels/conversion.h"
#include "io/raster/pixels/decoded_source.h"
#include "io/raster/pixels/direct_source.h"
#include "io/text_file.h"

namespace subpix::io {
namespace {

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
    decoder.watch_sizes({page.name});
    pixels_ = std::move(make_decoded_sources(std::move(dataset), {std::move(decoder)}).front());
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

std::unique_ptr<ImageSource> open_direct(const Page& page) {
  const Size size{page.size.rows, page.size.cols * page.samples};
  return std::make_unique<DirectSource>(*page.layout, ImageInfo{size, page.type, page.no_data});
}

/// `band` counts from 1. Only an uncompressed page gives the other bands' samples along with it.
InterleavedBand stored_band(const Page& page, int band) {
  if (page.layout) return {open_direct(page), page.samples, band - 1};
  return {std::make_unique<DecodedBand>(page, band)};
}

ImageInfo converted_info(const Page& page, SampleType type) {
  return {page.size, type, page.no_data && page.white ? *page.white - *page.no_data : page.no_data};
}

/// `shade` gives the value of each of the palette's colours. Indices beyond the palette are black.
template <class Shade>
std::unique_ptr<ImageSource> open_indexed(const Page& page, SampleType type, Shade shade) {
  std::vector<double> table(page.palette.size());
  std::ranges::transform(page.palette, table.begin(), shade);
  return looked_up(stored_band(page, 1), converted_info(page, type), std::move(table));
}

Palette colours_of(const GDALColorTable& table) {
  Palette palette;
  for (int index = 0; index < table.GetColorEntryCount(); ++index) {
    GDALColorEntry entry{};
    table.GetColorEntryAsRGB(index, &entry);
    palette.push_back({static_cast<std::uint8_t>(entry.c1), static_cast<std::uint8_t>(entry.c2),
                       static_cast<std::uint8_t>(entry.c3)});
  }
  return palette;
}

/// Returns an empty palette if the indices are themselves the values.
Palette picture_palette(const GDALColorTable& table) {
  const Palette palette = colours_of(table);
  bool identity = true;
  for (int index = 0; index < std::ssize(palette); ++index)
    identity = identity && std::ranges::count(palette[index], index) == 3;
  return identity || is_display_table(palette) ? Palette{} : palette;
}

/// Returns a band's ENVI wavelength, in nanometres.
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
  if (const GDALColorTable* table = band.GetColorTable()) stated.colour = tint_of(colours_of(*table));
  return stated;
}

std::unique_ptr<ImageSource> open_values(const Page& page, int channel) {
  if (!page.palette.empty())
    return open_indexed(page, page.type, [channel](const auto& colour) { return colour[channel]; });
  const int band = page.bands[channel];
  if (!page.white) return open_band(page, band);
  return inverted(stored_band(page, band), converted_info(page, page.type), *page.white);
}

std::unique_ptr<ImageSource> open_luma(const Page& page) {
  const auto grey = [](const auto& colour) { return luma(colour[0], colour[1], colour[2]); };
  if (!page.palette.empty()) return open_indexed(page, SampleType::float32, grey);
  if (!page.layout) return std::make_unique<DecodedBand>(page, 0);
  return grey_of(stored_band(page, 1), converted_info(page, floating_type(page.type)));
}

std::unique_ptr<ImageSource> as_displayed(const Page& page, std::unique_ptr<ImageSource> source) {
  if (page.masked) source = masked(std::move(source), *open_band(page, page.alpha));
  return upright(std::move(source), page.orientation);
}

/// The general reader's message for an unknown format offers options that tiles do not have.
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
    page.palette = picture_palette(*first.GetColorTable());
  if (!page.palette.empty()) {
    page.rgb = true;
    page.bands = {1, 1, 1};
    page.metadata.clear();
    page.masked = page.alpha != 0;
  }
  // For TIFF, JPEG and PNG, the list costs a search for overviews and finds nothing that is read.
  if (const std::string_view driver = driver_name(*dataset); !tiff && driver != "JPEG" && driver != "PNG") {
    const CPLStringList behind(dataset->GetFileList());
    files.insert(files.end(), behind.List(), behind.List() + behind.size());
  }
  return page;
}

std::unique_ptr<ImageSource> open_band(const Page& page, int band) {
  if (!page.layout) return std::make_unique<DecodedBand>(page, band);
  if (page.samples == 1) return open_direct(page);
  return deinterleaved(stored_band(page, band), converted_info(page, page.type));
}

std::unique_ptr<ImageSource> open_channel(const Page& page, int channel) {
  std::unique_ptr<ImageSource> source = as_displayed(page, open_values(page, channel));
  if (!page.unpack) return source;
  const ChannelMetadata stated = page.metadata_of(channel);
  return rescaled(std::move(source), stated.scale, stated.offset, page.channel_type());
}

std::unique_ptr<ImageSource> open_grey(const Page& page) {
  return as_displayed(page, open_luma(page));
}

}  // namespace subpix::io
