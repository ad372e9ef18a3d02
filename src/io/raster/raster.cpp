#include "subpix/io/raster.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include <gdal_priv.h>
#include "core/rect.h"
#include "core/resources.h"
#include "io/cameras/dng.h"
#include "io/formats/container.h"
#include "io/formats/gamma.h"
#include "io/formats/headerless.h"
#include "io/formats/isce.h"
#include "io/formats/nisar.h"
#include "io/formats/sentinel1.h"
#include "io/formats/snap.h"
#include "io/gdal_support.h"
#include "io/metadata/georeference.h"
#include "io/metadata/metadata.h"
#include "io/paths.h"
#include "io/raster/completeness.h"
#include "io/raster/file_layout.h"
#include "io/raster/files_behind.h"
#include "io/raster/netcdf_view.h"
#include "io/raster/orientation.h"
#include "io/raster/pixels/array_source.h"
#include "io/raster/pixels/band_decoder.h"
#include "io/raster/pixels/conversion.h"
#include "io/raster/pixels/decoded_source.h"
#include "io/raster/pixels/decoding_ahead.h"
#include "io/raster/pixels/direct_source.h"
#include "io/refusals.h"

namespace subpix::io {
namespace {

/// What the bands of one input share.
struct SharedContents {
  Frame frame;
  std::vector<int> picture_bands;
};

/// `stored` describes the pixels before they are turned upright.
std::shared_ptr<const SharedContents> upright_contents(Frame stored, std::vector<int> picture_bands,
                                                       const OpenOptions& options) {
  stored.orientation = options.orientation.value_or(stored.orientation);
  if (is_transposed(stored.orientation)) std::swap(stored.size.rows, stored.size.cols);
  // A place on the map and a swath are those of the pixels as stored.
  if (stored.orientation != Orientation::top_left) {
    stored.georeference = {};
    stored.swath = nullptr;
  }
  return std::make_shared<SharedContents>(SharedContents{std::move(stored), std::move(picture_bands)});
}

class OpenRaster final : public Raster, public DecodesAhead {
 public:
  OpenRaster(std::shared_ptr<const SharedContents> contents, BandLabel label,
             std::unique_ptr<ImageSource> stored)
      : contents_(std::move(contents)),
        label_(std::move(label)),
        pixels_(upright(std::move(stored), contents_->frame.orientation)),
        info_(pixels_->info()) {
    check_image_size(("image " + contents_->frame.name).c_str(), info_.size);
    info_.no_data = as_stored(info_.no_data, info_.type);
  }

  [[nodiscard]] const Frame& frame() const override { return contents_->frame; }
  [[nodiscard]] const BandLabel& label() const override { return label_; }
  [[nodiscard]] const std::vector<int>& picture_bands() const override { return contents_->picture_bands; }
  [[nodiscard]] const ImageInfo& info() const override { return info_; }
  [[nodiscard]] const ImageView* view() const override { return pixels_->view(); }
  [[nodiscard]] std::optional<Index> rows_at_once() const override { return pixels_->rows_at_once(); }
  void decode_ahead(const std::function<bool()>& go_on) const override { io::decode_ahead(*pixels_, go_on); }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    if (area.empty()) return;
    if (!contains(whole(info_.size), area)) {
      throw InputError(fmt::format("{}: {}x{} pixels at ({}, {}) lie outside the image", frame().name,
                                   area.rows, area.cols, area.row, area.col));
    }
    pixels_->read(area, out, row_bytes);
  }

 private:
  std::shared_ptr<const SharedContents> contents_;
  BandLabel label_;
  std::unique_ptr<ImageSource> pixels_;
  ImageInfo info_;
};

/// To ignore the choice would pass off one image as another.
void refuse_choice(const std::string& name, const OpenOptions& options) {
  for (const auto& [option, value] : {std::pair{"frequency", &options.frequency},
                                      {"polarisation", &options.polarisation},
                                      {"swath", &options.swath}}) {
    if (!value->empty())
      throw OptionError(option, name + " offers no such choice; give it only for the image that does");
  }
}

/// What GDAL opened for a name.
struct OpenedFile {
  std::string gdal_name;
  Dataset dataset;
  Frame frame;
};

OpenedFile open_file(const std::string& name, const OpenOptions& options) {
  const std::optional<std::string> measurement = find_sentinel1(name, options);
  const std::optional<std::string> layer = measurement ? measurement : find_nisar(name, options);
  std::string gdal_name = layer ? *layer : name_for_gdal(name);
  Dataset dataset = open_complete(gdal_name);
  if (dataset->GetRasterCount() == 0) {
    gdal_name = only_subdataset(gdal_name, *dataset);
    dataset = open_complete(gdal_name);
    if (dataset->GetRasterCount() == 0) throw InputError(name + ": holds no image");
  }
  if (!layer) refuse_choice(name, options);
  refuse_choice(
      name, measurement ? OpenOptions{.frequency = options.frequency} : OpenOptions{.swath = options.swath});
  require_one_page(gdal_name, *dataset);
  require_known_version(name, *dataset);
  Frame frame = read_frame(name, *dataset);
  if (is_local_file(name) && std::ranges::count(frame.files, name) == 0) frame.files.push_back(name);
  if (auto grid = nisar_georeference(gdal_name, frame.size)) frame.georeference = std::move(*grid);
  if (GDALDataTypeIsComplex(dataset->GetRasterBand(1)->GetRasterDataType()) != 0)
    add_sentinel1_bursts(gdal_name, frame);
  if (!frame.swath) frame.swath = nisar_centroids(gdal_name, frame.size);
  // A GIS ignores the tag, and shows an image that has a place by that place.
  if (!frame.has_place() && frame.georeference.rpc.empty()) frame.orientation = read_orientation(*dataset);
  // libtiff mirrors each strip of such a file on its own, so GDAL gives a scrambled file.
  if (frame.orientation != Orientation::top_left &&
      metadata(*dataset, "SOURCE_COLOR_SPACE", "IMAGE_STRUCTURE") == "CMYK" &&
      driver_name(*dataset) == "GTiff")
    throw InputError(frame.name +
                     ": is a CMYK TIFF with an orientation tag, which is not read; save it as RGB");
  read_metadata(*dataset, frame);
  return {std::move(gdal_name), std::move(dataset), std::move(frame)};
}

using Rasters = std::vector<std::unique_ptr<Raster>>;
using Sources = std::vector<std::unique_ptr<ImageSource>>;

/// Returns the numbers from 1 to `count`, without `alpha`.
std::vector<int> band_numbers(std::size_t count, int alpha = 0) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 1);
  std::erase(numbers, alpha);
  return numbers;
}

/// Adds a band that is read by position, through the same descriptor as the band before.
void add_direct(Sources& sources, FileLayout layout, const ImageInfo& info) {
  const auto* before = sources.empty() ? nullptr : static_cast<const DirectSource*>(sources.back().get());
  sources.push_back(std::make_unique<DirectSource>(std::move(layout), info, before));
}

Sources open_pixels(Dataset dataset, std::vector<BandDecoder> decoders) {
  if (std::ranges::all_of(decoders, &BandDecoder::is_verbatim) &&
      !is_interleaved_cube(*dataset, std::ssize(decoders))) {
    std::vector<int> bands(decoders.size());
    std::ranges::transform(decoders, bands.begin(), &BandDecoder::band);
    auto layouts = find_layouts(*dataset, bands);
    if (std::ranges::all_of(layouts, [](const auto& layout) { return layout.has_value(); })) {
      Sources sources;
      for (std::size_t k = 0; k < layouts.size(); ++k)
        add_direct(sources, std::move(*layouts[k]), decoders[k].info());
      return sources;
    }
  }
  return make_decoded_sources(std::move(dataset), std::move(decoders));
}

/// The planes of a stack are its bands, with their values as stored.
Rasters open_stack(OpenedFile file, std::vector<FileLayout> planes, OpenOptions options, bool all_bands) {
  if (!all_bands) require_band(file.frame.name, options.band, std::ssize(planes));
  const auto contents = upright_contents(std::move(file.frame), band_numbers(planes.size()), options);
  const std::vector<int> wanted =
      all_bands ? contents->picture_bands : std::vector{std::max(options.band, 1)};
  options.band = 1;
  options.whole_colours = false;
  const ImageInfo info = BandDecoder(file.gdal_name, *file.dataset, options).info();
  BandLabel label = read_labels(*file.dataset).front();
  label.colour.clear();
  Sources sources;
  for (const int number : wanted) add_direct(sources, std::move(planes[number - 1]), info);
  Rasters rasters;
  rasters.reserve(sources.size());
  for (auto& pixels : sources)
    rasters.push_back(std::make_unique<OpenRaster>(contents, label, std::move(pixels)));
  return rasters;
}

/// Opens the band that `options` name, or all of the picture's.
Rasters open_with_gdal(const std::string& name, OpenOptions options, bool all_bands) {
  const GdalErrors ignored;
  OpenedFile file = open_file(name, options);
  std::optional<NetcdfAsStored> as_stored;
  if (is_view_of_bare_netcdf(*file.dataset)) {
    // The VRT may already hold its sources open, the wrong way up.
    as_stored.emplace();
    file.dataset.reset();
    file.dataset = open_dataset(file.gdal_name);
  }
  GDALDataset& dataset = *file.dataset;
  if (auto planes = stacked_planes(file.gdal_name, dataset); !planes.empty())
    return open_stack(std::move(file), std::move(planes), options, all_bands);

  const int alpha = find_alpha(name, dataset);
  std::vector<int> numbers = band_numbers(dataset.GetRasterCount(), alpha);
  if (dataset.GetRasterBand(1)->GetColorTable() != nullptr || white_level(dataset)) numbers.front() = 0;
  const auto contents = upright_contents(std::move(file.frame), std::move(numbers), options);
  const std::vector<BandLabel> all_labels = read_labels(dataset);
  std::vector<BandDecoder> decoders;
  std::vector<BandLabel> labels;
  // If each band of a large stack watched the files of all, the time would grow as the square of their
  // number.
  constexpr int kManyBands = 32;
  const auto band_files = all_bands && dataset.GetRasterCount() >= kManyBands
                              ? files_behind_bands(dataset)
                              : std::vector<std::vector<std::string>>{};
  std::optional<std::size_t> watching_all;
  for (const int number : all_bands ? contents->picture_bands : std::vector{options.band}) {
    options.band = number;
    BandDecoder& decoder = decoders.emplace_back(file.gdal_name, dataset, options, alpha);
    if (as_stored) decoder.keep_netcdf_rows();
    if (!band_files.empty() && decoder.is_verbatim() && !band_files[decoder.band() - 1].empty()) {
      decoder.watch_sizes(band_files[decoder.band() - 1]);
    } else if (watching_all) {
      decoder.watch_sizes_with(decoders[*watching_all]);
    } else {
      decoder.watch_sizes(contents->frame.files);
      watching_all = decoders.size() - 1;
    }
    BandLabel& label = labels.emplace_back(all_labels[decoder.band() - 1]);
    // Inverted levels must still stand for the same quantities.
    if (decoder.white() && (label.scale != 1 || label.offset != 0)) {
      label.offset += label.scale * *decoder.white();
      label.scale = -label.scale;
    }
  }
  Rasters rasters;
  for (auto& pixels : open_pixels(std::move(file.dataset), std::move(decoders)))
    rasters.push_back(std::make_unique<OpenRaster>(contents, labels[rasters.size()], std::move(pixels)));
  return rasters;
}

std::unique_ptr<Raster> open_with_gdal(const std::string& name, const OpenOptions& options) {
  return std::move(open_with_gdal(name, options, false).front());
}

/// Opens a flat file of one band, which GDAL does not open.
std::unique_ptr<Raster> open_one_band(const std::string& name, FileLayout layout,
                                      std::vector<std::string> files, const OpenOptions& options) {
  refuse_choice(name, options);
  require_band(name, options.band, 1);
  const ImageInfo info{layout.block, *sample_type(layout.type), options.no_data};
  return std::make_unique<OpenRaster>(upright_contents({name, info.size, {}, std::move(files)}, {1}, options),
                                      BandLabel{}, std::make_unique<DirectSource>(std::move(layout), info));
}

std::unique_ptr<Raster> open_gamma(const std::string& name, const GammaImage& image, OpenOptions options) {
  // Complex integers are often truly zero in dark ground. The offsets job finds their borders as runs of a
  // constant.
  if (!options.no_data && options.masks && image.layout.type != GDT_CInt16) options.no_data = 0;
  return open_one_band(name, image.layout, {image.layout.path, image.par}, options);
}

std::unique_ptr<Raster> open_snap(const std::string& name, const SnapImage& image, OpenOptions options) {
  const OpenOptions asked = options;
  options.band = 1;
  options.orientation.reset();
  options.polarisation.clear();
  const bool zero_is_data = !image.second.empty() && image.no_data == 0 &&
                            // Complex integers are often truly zero in dark ground.
                            open_with_gdal(image.first, options)->info().type == SampleType::int16;
  if (!options.no_data && options.masks && !zero_is_data) options.no_data = image.no_data;
  std::unique_ptr<Raster> first = open_with_gdal(image.first, options);
  Frame frame = first->frame();
  frame.name = name;
  if (!image.dim.empty()) frame.files.push_back(image.dim);
  BandLabel label = first->label();
  label.name = image.title;
  if (image.second.empty())
    return std::make_unique<OpenRaster>(upright_contents(std::move(frame), {1}, asked), std::move(label),
                                        std::move(first));

  std::unique_ptr<Raster> second = open_with_gdal(image.second, options);
  frame.files.insert(frame.files.end(), second->frame().files.begin(), second->frame().files.end());
  return std::make_unique<OpenRaster>(upright_contents(std::move(frame), {0}, asked), std::move(label),
                                      make_complex_source(std::move(first), std::move(second)));
}

std::unique_ptr<Raster> open_dng(const DngFrame& dng, const OpenOptions& options) {
  refuse_choice(dng.path, options);
  require_band(dng.path, options.band, 1);
  std::unique_ptr<ImageSource> stored;
  if (dng.chunk_starts.empty()) {
    stored = open_with_gdal(fmt::format("GTIFF_DIR:off:{}:{}", dng.directory, dng.path),
                            {.band = 1, .no_data = options.no_data, .orientation = Orientation::top_left});
  } else {
    stored = lossless_jpeg_source(dng, options.no_data);
  }
  if (stored->info().size != dng.size || is_complex(stored->info().type))
    throw InputError(dng.path + ": is a DNG whose raw frame is not what its tags say");
  Frame frame{dng.path, dng.active.size(), {}, {dng.path}, to_orientation(dng.orientation)};
  frame.mosaic = dng.pattern;
  return std::make_unique<OpenRaster>(upright_contents(frame, {1}, options), BandLabel{},
                                      linear_source(dng, std::move(stored)));
}

/// Returns null unless `name` is in a format that GDAL cannot give whole. Each of these holds one band.
std::unique_ptr<Raster> open_without_driver(const std::string& name, const OpenOptions& options) {
  if (options.raw) return open_one_band(name, headerless_layout(name, *options.raw), {name}, options);
  if (const auto dng = find_dng(name)) return open_dng(*dng, options);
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
  return std::make_unique<OpenRaster>(
      upright_contents(
          {input.name, array.size, array.georeference, {}, Orientation::top_left, {}, array.metadata},
          picture_bands(array), options),
      array.bands[std::max(options.band, 1) - 1], std::move(pixels));
}

}  // namespace

std::unique_ptr<Raster> open_raster(const Input& input, const OpenOptions& options) {
  if (input.array || input.field) return open_in_memory(input, options);
  if (auto raster = open_without_driver(input.name, options)) return raster;
  return open_with_gdal(input.name, options);
}

std::vector<std::unique_ptr<Raster>> open_bands(const Input& input, OpenOptions options) {
  Rasters rasters;
  if (input.array || input.field) {
    for (const int number : input.array ? picture_bands(*input.array) : std::vector{0}) {
      options.band = number;
      rasters.push_back(open_in_memory(input, options));
    }
    return rasters;
  }
  options.band = 0;
  rasters.push_back(open_without_driver(input.name, options));
  return rasters.front() ? std::move(rasters) : open_with_gdal(input.name, options, true);
}

}  // namespace subpix::io
