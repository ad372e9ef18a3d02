#include "subpix/io/raster.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "io/array_source.h"
#include "io/band_decoder.h"
#include "io/decoded_source.h"
#include "io/direct_source.h"
#include "io/file_layout.h"
#include "io/gdal_support.h"
#include "io/georeference.h"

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

/// Says what a dataset with no band holds instead. The part that all names share is given once.
std::string describe_contents(GDALDataset& dataset) {
  std::vector<std::string> names;
  const CSLConstList items = dataset.GetMetadata("SUBDATASETS");
  while (const char* name =
             CSLFetchNameValue(items, fmt::format("SUBDATASET_{}_NAME", names.size() + 1).c_str())) {
    names.emplace_back(name);
  }
  if (names.empty()) return "holds no image";

  std::string prefix = names.front();
  for (const std::string& name : names) prefix.erase(std::ranges::mismatch(prefix, name).in1, prefix.end());
  prefix.erase(prefix.find_last_of("/:") + 1);
  for (std::string& name : names) name.erase(0, prefix.size());
  return fmt::format("holds only subdatasets; open one as {}NAME, where NAME is one of {}", prefix,
                     fmt::join(names, ", "));
}

Dataset open_picture(const std::string& name) {
  Dataset dataset = open_complete(name);
  if (dataset->GetRasterCount() == 0) throw InputError(name + ": " + describe_contents(*dataset));
  return dataset;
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

std::unique_ptr<Raster> open_headerless(const std::string& path, const OpenOptions& options) {
  if (options.band != 0 && options.band != 1) {
    throw InputError(fmt::format("{}: has no band {}; a file with no header has one", path, options.band));
  }
  FileLayout layout = headerless_layout(path, *options.raw);
  const ImageInfo info{options.raw->shape, *sample_type(layout.type), options.no_data};
  Frame frame;
  frame.name = path;
  frame.size = info.size;
  frame.files.push_back(path);
  return std::make_unique<OpenRaster>(std::move(frame), BandLabel{}, std::vector{1},
                                      std::make_unique<DirectSource>(std::move(layout), info));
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
  const Array& array = *input.array;
  std::unique_ptr<ImageSource> pixels = open_array(input, options);
  return std::make_unique<OpenRaster>(Frame{input.name, array.size, array.georeference, {}},
                                      array.bands[std::max(options.band, 1) - 1], picture_bands(array),
                                      std::move(pixels));
}

}  // namespace

std::unique_ptr<Raster> open_raster(const Input& input, const OpenOptions& options) {
  if (input.array || input.field) return open_in_memory(input, options);
  const std::string& name = input.name;
  if (options.raw) return open_headerless(name, options);

  const GdalErrors ignored;
  Dataset dataset = open_picture(name);
  BandDecoder decoder(name, *dataset, options);
  Frame frame = read_frame(name, *dataset);
  BandLabel label = label_of(*dataset->GetRasterBand(decoder.band()));
  std::vector<int> bands = picture_bands(*dataset);

  std::unique_ptr<ImageSource> pixels;
  if (auto layout = decoder.is_verbatim() ? find_layout(*dataset, decoder.band()) : std::nullopt) {
    pixels = std::make_unique<DirectSource>(std::move(*layout), decoder.info());
  } else {
    pixels = make_decoded_source(std::move(dataset), std::move(decoder));
  }
  return std::make_unique<OpenRaster>(std::move(frame), std::move(label), std::move(bands),
                                      std::move(pixels));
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
  if (input.field || options.raw) return one_by_one({options.band});
  const GdalErrors ignored;
  Dataset dataset = open_picture(name);
  const std::vector<int> numbers = picture_bands(*dataset);
  // Bands that are stored one after another gain nothing from one pass.
  if (!is_stream(*dataset) || metadata(*dataset, "INTERLEAVE", "IMAGE_STRUCTURE") != "PIXEL")
    return one_by_one(numbers);
  std::vector<BandDecoder> decoders;
  std::vector<BandLabel> labels;
  for (const int number : numbers) {
    options.band = number;
    decoders.emplace_back(name, *dataset, options);
    labels.push_back(label_of(*dataset->GetRasterBand(decoders.back().band())));
  }
  const Frame frame = read_frame(name, *dataset);
  for (auto& pixels : make_stream_sources(std::move(dataset), std::move(decoders)))
    rasters.push_back(
        std::make_unique<OpenRaster>(frame, labels[rasters.size()], numbers, std::move(pixels)));
  return rasters;
}

}  // namespace subpix::io
