#include "subpix/io/image_file.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>
#include <optional>
#include <utility>

#include "io/gdal_support.h"
#include "io/georeference.h"
#include "io/staged_file.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;

constexpr Index kTile = 256;  // Pixels. Sources that compute need a margin, so square reads suit them best.
constexpr Index kStripBytes = Index{256} << 20;

/// While it lives, GDAL on this thread is silent and puts nothing in an .aux.xml file.
struct Writing {
  GdalErrors errors;
  CPLConfigOptionSetter no_sidecar{"GDAL_PAM_ENABLED", "NO", /*bSetOnlyIfUndefined=*/false};
};

bool is_tiff(const std::string& path) {
  const std::string extension = fs::path(path).extension();
  return EQUAL(extension.c_str(), ".tif") || EQUAL(extension.c_str(), ".tiff");
}

bool same(std::optional<double> a, std::optional<double> b) {
  return a == b || (a && b && std::isnan(*a) && std::isnan(*b));
}

ImageInfo common_info(const std::string& path, const std::vector<Band>& bands) {
  if (bands.empty()) throw InputError(path + ": there is no band to write");
  for (const Band& band : bands) {
    if (band.source == nullptr) throw InputError(path + ": a band has no source");
    const ImageInfo& first = bands.front().source->info();
    const ImageInfo& info = band.source->info();
    if (info.size != first.size || info.type != first.type || !same(info.no_data, first.no_data)) {
      throw InputError(path + ": the bands differ in size, sample type or no-data value");
    }
  }
  const ImageInfo& info = bands.front().source->info();
  if (std::max(info.size.rows, info.size.cols) > std::numeric_limits<int>::max()) {
    throw InputError(path + ": a side must be below 2^31 pixels");
  }
  if (info.type == SampleType::complex_int16 && !is_tiff(path)) {
    throw InputError(path + ": ENVI has no complex integers; name a .tif");
  }
  return info;
}

}  // namespace

/// Hands the driver one row at a time, which bypasses GDAL's block cache.
class ImageWriter::Impl {
 public:
  Impl(const std::string& path, std::vector<Band> bands, const Georeference& georeference, bool overwrite)
      : info_(common_info(path, bands)), bands_(std::move(bands)), file_(path, overwrite) {
    if (!is_tiff(path)) header_.emplace(path + ".hdr", overwrite);
    register_drivers();
    const Writing writing;
    create();
    writing.errors.check<Error>(path, "cannot be written", dataset_ ? CE_None : CE_Failure);
    write_georeference(*dataset_, georeference);
    for (int k = 0; k < std::ssize(bands_); ++k) {
      GDALRasterBand& band = *dataset_->GetRasterBand(k + 1);
      if (!bands_[k].name.empty()) band.SetDescription(bands_[k].name.c_str());
      if (info_.no_data) band.SetNoDataValue(*info_.no_data);
    }
    writing.errors.check<Error>(path, "cannot be written");
  }

  ~Impl() {
    const Writing writing;
    // Otherwise closing would first fill in every row that was never written.
    if (dataset_) dataset_->MarkSuppressOnClose();
    dataset_.reset();
  }

  void write(const Execution& execution, const Progress& progress) {
    if (!dataset_) throw Error(file_.path() + ": was already written");
    const Size size = info_.size;
    const Index row_bytes = size.cols * sample_bytes(info_.type);
    const Index strip_rows =
        std::clamp<Index>((execution.memory > 0 ? execution.memory : kStripBytes) / row_bytes, 1, kTile);
    std::vector<std::byte> strip(strip_rows * row_bytes);
    const int cores = tbb::this_task_arena::max_concurrency();
    tbb::task_arena arena(execution.threads > 0 ? std::min(execution.threads, cores) : cores);

    for (int k = 0; k < std::ssize(bands_); ++k) {
      for (Index row = 0; row < size.rows; row += strip_rows) {
        const Rect area{row, 0, std::min(strip_rows, size.rows - row), size.cols};
        arena.execute([&] { read_strip(*bands_[k].source, area, strip.data(), row_bytes); });
        write_strip(k, area, strip.data(), row_bytes);
        const auto done = static_cast<double>(k * size.rows + area.end_row());
        if (progress && !progress(done / static_cast<double>(std::ssize(bands_) * size.rows)))
          throw Cancelled();
      }
    }

    const Writing writing;
    if (header_)
      dataset_->SetDescription(fs::path(file_.path()).filename().c_str());  // The header quotes it.
    GDALClose(dataset_.release());
    writing.errors.check<Error>(file_.path(), "cannot be written");
    complete_ = true;
  }

  void commit() {
    if (!std::exchange(complete_, false)) throw Error(file_.path() + ": commit must follow write, once");
    file_.commit();
    if (header_) header_->commit();
    // A GIS would show the replaced file's statistics and overviews for this one.
    for (const char* suffix : {".aux.xml", ".ovr"}) {
      std::error_code ignored;
      fs::remove(file_.path() + suffix, ignored);
    }
  }

 private:
  void create() {
    CPLStringList options;
    if (header_) {
      options.SetNameValue("SUFFIX", "ADD");
    } else {
      options.SetNameValue("INTERLEAVE", "BAND");
      options.SetNameValue("PHOTOMETRIC", "MINISBLACK");  // Or three or four bands of bytes would be colour.
      options.SetNameValue("BLOCKYSIZE", "1");
    }
    const std::string name = fs::absolute(file_.temporary_path());
    GDALDriver& driver = *GetGDALDriverManager()->GetDriverByName(header_ ? "ENVI" : "GTiff");
    dataset_.reset(driver.Create(name.c_str(), info_.size.cols, info_.size.rows, bands_.size(),
                                 gdal_type(info_.type), options.List()));
    // The driver names the header itself and keeps it open, so it can move to where it will be cleaned up.
    if (header_ && fs::exists(name + ".hdr")) fs::rename(name + ".hdr", header_->temporary_path());
  }

  static void read_strip(const ImageSource& source, const Rect& area, std::byte* strip, Index row_bytes) {
    tbb::parallel_for(Index{0}, area.cols, kTile, [&](Index col) {
      source.read({area.row, col, area.rows, std::min(kTile, area.cols - col)},
                  strip + col * sample_bytes(source.info().type), row_bytes);
    });
  }

  void write_strip(int band, const Rect& area, std::byte* strip, Index row_bytes) {
    const Writing writing;
    for (Index y = 0; y < area.rows; ++y) {
      const CPLErr result =
          dataset_->GetRasterBand(band + 1)->WriteBlock(0, area.row + y, strip + y * row_bytes);
      writing.errors.check<Error>(file_.path(), "cannot be written", result);
    }
  }

  ImageInfo info_;
  std::vector<Band> bands_;
  StagedFile file_;
  std::optional<StagedFile> header_;  ///< Set for ENVI.
  Dataset dataset_;
  bool complete_ = false;
};

ImageWriter::ImageWriter(const std::string& path, std::vector<Band> bands, const Georeference& georeference,
                         bool overwrite)
    : impl_(std::make_unique<Impl>(path, std::move(bands), georeference, overwrite)) {}

ImageWriter::~ImageWriter() = default;

void ImageWriter::write(const Execution& execution, const Progress& progress) {
  impl_->write(execution, progress);
}

void ImageWriter::commit() {
  impl_->commit();
}

}  // namespace subpix::io
