#include "subpix/io/raster.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/resources.h"
#include "io/array_source.h"
#include "io/band_decoder.h"
#include "io/blank_image.h"
#include "io/complex_source.h"
#include "io/container.h"
#include "io/decoded_source.h"
#include "io/direct_source.h"
#include "io/file_layout.h"
#include "io/gamma.h"
#include "io/gdal_support.h"
#include "io/georeference.h"
#include "io/nisar.h"
#include "io/sidecar.h"
#include "io/snap.h"

namespace subpix::io {
namespace {

class OpenRaster final : public Raster {
 public:
  OpenRaster(Frame frame, BandLabel label, std::vector<int> picture_bands,
             std::unique_ptr<ImageSource> pixels)
      : frame_(std::move(frame)),
        label_(std::move(label)),
        picture_bands_(std::move(picture_bands)),
        pixels_(std::move(pixels)),
        info_(pixels_->info()) {
    check_image_size(("image " + frame_.name).c_str(), info_.size);
    info_.no_data = as_stored(info_.no_data, info_.type);
  }

  [[nodiscard]] const Frame& frame() const override { return frame_; }
  [[nodiscard]] const BandLabel& label() const override { return label_; }
  [[nodiscard]] const std::vector<int>& picture_bands() const override { return picture_bands_; }
  [[nodiscard]] const ImageInfo& info() const override { return info_; }
  [[nodiscard]] const ImageView* view() const override { return pixels_->view(); }
  [[nodiscard]] std::optional<Index> rows_at_once() const override { return pixels_->rows_at_once(); }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    if (area.empty()) return;
    if (area.row < 0 || area.col < 0 || area.end_row() > info_.size.rows ||
        area.end_col() > info_.size.cols) {
      throw InputError(fmt::format("{}: {}x{} pixels at ({}, {}) lie outside the image", frame_.name,
                                   area.rows, area.cols, area.row, area.col));
    }
    pixels_->read(area, out, row_bytes);
  }

 private:
  Frame frame_;
  BandLabel label_;
  std::vector<int> picture_bands_;
  std::unique_ptr<ImageSource> pixels_;
  ImageInfo info_;
};

/// To ignore the choice would pass off one image as another.
void refuse_choice(const std::string& name, const OpenOptions& options) {
  if (options.frequency.empty() && options.polarisation.empty()) return;
  throw OptionError(options.frequency.empty() ? "polarisation" : "frequency",
                    name + " offers no such choice; give it only for the image that does");
}

/// What GDAL opened for a name.
struct Picture {
  std::string gdal_name;
  Dataset dataset;
  Frame frame;

  [[nodiscard]] BandDecoder decoder(const OpenOptions& options) const {
    BandDecoder result(gdal_name, *dataset, options);
    result.watch(frame.files);
    return result;
  }
};

Picture open_picture(const std::string& name, const OpenOptions& options) {
  const std::optional<std::string> layer = find_nisar(name, options);
  std::string gdal_name = layer ? *layer : name_for_gdal(name);
  Dataset dataset = open_complete(gdal_name);
  if (dataset->GetRasterCount() == 0) {
    gdal_name = only_subdataset(gdal_name, *dataset);
    dataset = open_complete(gdal_name);
    if (dataset->GetRasterCount() == 0) throw InputError(name + ": holds no image");
  }
  if (!layer) refuse_choice(name, options);
  require_one_page(gdal_name, *dataset);
  require_known_version(name, *dataset);
  Frame frame = read_frame(name, *dataset);
  if (is_local_file(name) && std::ranges::count(frame.files, name) == 0) frame.files.push_back(name);
  if (auto grid = nisar_georeference(gdal_name, frame.size)) frame.georeference = std::move(*grid);
  return {std::move(gdal_name), std::move(dataset), std::move(frame)};
}

std::vector<int> picture_bands(GDALDataset& dataset) {
  if (dataset.GetRasterBand(1)->GetColorTable() != nullptr) return {0};
  std::vector<int> numbers;
  for (GDALRasterBand* band : dataset.GetBands()) {
    if (numbers.empty() || band->GetColorInterpretation() != GCI_AlphaBand)
      numbers.push_back(band->GetBand());
  }
  return numbers;
}

BandLabel label_of(GDALRasterBand& band) {
  BandLabel label{band.GetDescription(), band.GetUnitType(), band.GetScale(), band.GetOffset()};
  if (const GDALColorInterp role = band.GetColorInterpretation(); role >= GCI_RedBand && role <= GCI_BlueBand)
    label.colour = GDALGetColorInterpretationName(role);
  return label;
}

std::unique_ptr<Raster> open_with_gdal(const std::string& name, const OpenOptions& options) {
  const GdalErrors ignored;
  Picture picture = open_picture(name, options);
  GDALDataset& dataset = *picture.dataset;
  BandDecoder decoder = picture.decoder(options);
  BandLabel label = label_of(*dataset.GetRasterBand(decoder.band()));
  std::vector<int> bands = picture_bands(dataset);

  std::unique_ptr<ImageSource> pixels;
  if (auto layout = decoder.is_verbatim() ? find_layout(dataset, decoder.band()) : std::nullopt) {
    pixels = std::make_unique<DirectSource>(std::move(*layout), decoder.info());
  } else {
    pixels = make_decoded_source(std::move(picture.dataset), std::move(decoder));
  }
  return std::make_unique<OpenRaster>(std::move(picture.frame), std::move(label), std::move(bands),
                                      std::move(pixels));
}

/// A flat file of one band, which GDAL does not open.
std::unique_ptr<Raster> open_one_band(const std::string& name, FileLayout layout,
                                      std::vector<std::string> files, const OpenOptions& options) {
  refuse_choice(name, options);
  if (options.band != 0 && options.band != 1)
    throw InputError(fmt::format("{}: has no band {}; its last is 1", name, options.band));
  const ImageInfo info{layout.block, *sample_type(layout.type), options.no_data};
  return std::make_unique<OpenRaster>(Frame{name, info.size, {}, std::move(files)}, BandLabel{},
                                      std::vector{1},
                                      std::make_unique<DirectSource>(std::move(layout), info));
}

std::unique_ptr<Raster> open_gamma(const std::string& name, const GammaImage& image, OpenOptions options) {
  // Complex integers are often truly zero in dark ground. Offsets finds their borders as runs of a constant.
  if (!options.no_data && options.masks && image.layout.type != GDT_CInt16) options.no_data = 0;
  return open_one_band(name, image.layout, {image.layout.path, image.par}, options);
}

std::unique_ptr<Raster> open_snap(const std::string& name, const SnapImage& image, OpenOptions options) {
  options.band = 1;
  options.polarisation.clear();
  const bool zero_is_data =
      !image.second.empty() && image.no_data == 0 &&
      open_with_gdal(image.first, options)->info().type == SampleType::int16;  // As for GAMMA.
  if (!options.no_data && options.masks && !zero_is_data) options.no_data = image.no_data;
  std::unique_ptr<Raster> first = open_with_gdal(image.first, options);
  Frame frame = first->frame();
  frame.name = name;
  if (!image.dim.empty()) frame.files.push_back(image.dim);
  BandLabel label = first->label();
  label.name = image.title;
  if (image.second.empty())
    return std::make_unique<OpenRaster>(std::move(frame), std::move(label), std::vector{1}, std::move(first));

  std::unique_ptr<Raster> second = open_with_gdal(image.second, options);
  frame.files.insert(frame.files.end(), second->frame().files.begin(), second->frame().files.end());
  return std::make_unique<OpenRaster>(std::move(frame), std::move(label), std::vector{0},
                                      make_complex_source(std::move(first), std::move(second)));
}

/// Null unless `name` is in a format that GDAL cannot give whole. Each of these holds one band.
std::unique_ptr<Raster> open_without_driver(const std::string& name, const OpenOptions& options) {
  if (options.raw) return open_one_band(name, headerless_layout(name, *options.raw), {name}, options);
  if (const auto image = find_snap(name, options)) return open_snap(name, *image, options);
  if (const auto image = find_gamma(name)) return open_gamma(name, *image, options);
  return nullptr;
}

std::vector<int> picture_bands(const Array& array) {
  std::vector<int> numbers;
  for (int band = 1; band <= std::ssize(array.bands); ++band) {
    if (band == 1 || array.bands[band - 1].colour != "Alpha") numbers.push_back(band);
  }
  return numbers;
}

std::unique_ptr<Raster> open_in_memory(const Input& input, const OpenOptions& options) {
  if (!input.array) throw InputError(input.name + ": is an offset field, where an image is needed");
  refuse_choice(input.name, options);
  const Array& array = *input.array;
  std::unique_ptr<ImageSource> pixels = open_array(input, options);
  return std::make_unique<OpenRaster>(Frame{input.name, array.size, array.georeference, {}},
                                      array.bands[std::max(options.band, 1) - 1], picture_bands(array),
                                      std::move(pixels));
}

}  // namespace

std::unique_ptr<Raster> open_raster(const Input& input, const OpenOptions& options) {
  if (input.array || input.field) return open_in_memory(input, options);
  if (auto raster = open_without_driver(input.name, options)) return raster;
  return open_with_gdal(input.name, options);
}

std::vector<std::unique_ptr<Raster>> open_bands(const Input& input, OpenOptions options) {
  const std::string& name = input.name;
  std::vector<std::unique_ptr<Raster>> rasters;
  const auto one_by_one = [&](const std::vector<int>& numbers) {
    for (const int number : numbers) {
      options.band = number;
      rasters.push_back(open_raster(input, options));
    }
    return std::move(rasters);
  };
  if (input.array) return one_by_one(picture_bands(*input.array));
  options.band = 0;
  if (input.field) return one_by_one({0});
  if (auto raster = open_without_driver(name, options)) {
    rasters.push_back(std::move(raster));
    return rasters;
  }
  const GdalErrors ignored;
  Picture picture = open_picture(name, options);
  Dataset& dataset = picture.dataset;
  const std::vector<int> numbers = picture_bands(*dataset);
  // Bands that are stored one after another gain nothing from one pass.
  if (!is_stream(*dataset) || metadata(*dataset, "INTERLEAVE", "IMAGE_STRUCTURE") != "PIXEL")
    return one_by_one(numbers);
  std::vector<BandDecoder> decoders;
  std::vector<BandLabel> labels;
  for (const int number : numbers) {
    options.band = number;
    decoders.push_back(picture.decoder(options));
    labels.push_back(label_of(*dataset->GetRasterBand(decoders.back().band())));
  }
  for (auto& pixels : make_stream_sources(std::move(dataset), std::move(decoders)))
    rasters.push_back(
        std::make_unique<OpenRaster>(picture.frame, labels[rasters.size()], numbers, std::move(pixels)));
  return rasters;
}

}  // namespace subpix::io
