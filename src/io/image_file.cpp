#include "subpix/io/image_file.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>
#include <optional>
#include <utility>

#include "io/envi_text.h"
#include "io/gdal_support.h"
#include "io/georeference.h"
#include "io/staged_file.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;

constexpr Index kTile = 256;  // Pixels. Sources that compute need a margin, so square reads suit them best.
constexpr Index kStripBytes = Index{256} << 20;

bool ends_in(const std::string& path, std::initializer_list<const char*> extensions) {
  const std::string own = fs::path(path).extension();
  return std::ranges::any_of(extensions,
                             [&](const char* extension) { return EQUAL(own.c_str(), extension); });
}

bool is_tiff(const std::string& path) {
  return ends_in(path, {".tif", ".tiff"});
}

const ImageInfo& checked(const std::string& path, const ImageHeader& header) {
  if (ends_in(path, {".png", ".jpg", ".jpeg", ".jp2", ".vrt", ".h5", ".nc", ".hdr", ".xml"}))
    throw InputError(path + ": only GeoTIFF (.tif) and ENVI (such as .img or .slc) are written");
  if (header.bands.empty()) throw InputError(path + ": there is no band to write");
  if (std::max(header.info.size.rows, header.info.size.cols) > std::numeric_limits<int>::max())
    throw InputError(path + ": a side must be below 2^31 pixels");
  if (header.info.type == SampleType::complex_int16 && !is_tiff(path))
    throw InputError(path + ": ENVI has no complex integers; name a .tif");
  return header.info;
}

void read_strip(const ImageSource& source, const Rect& area, std::byte* strip, Index row_bytes) {
  tbb::parallel_for(Index{0}, area.cols, kTile, [&](Index col) {
    source.read({area.row, col, area.rows, std::min(kTile, area.cols - col)},
                strip + col * sample_bytes(source.info().type), row_bytes);
  });
}

class ArraySink final : public ImageSink {
 public:
  explicit ArraySink(const OutputView& array) : view(array) {}

  void write(Index first_row, Index rows, const void* samples) override {
    const ImageView& image = view.image();
    if (image.memory() != Memory::host) throw InputError("this job cannot fill an array on a GPU");
    const ImageView strip(samples, {{rows, image.info().size.cols}, image.info().type, {}});
    strip.read({0, 0, rows, image.info().size.cols}, view.at({first_row, 0}), image.row_bytes());
  }

  OutputView view;
};

}  // namespace

class ImageWriter::Impl {
 public:
  Impl(std::string output, const ImageInfo& image) : name(std::move(output)), info(image) {}
  virtual ~Impl() = default;

  [[nodiscard]] virtual ImageSink& band(int index) = 0;
  [[nodiscard]] virtual const OutputView* view(int /*index*/) const { return nullptr; }
  virtual void commit() {}

  const std::string name;
  const ImageInfo info;
};

class ImageWriter::ToKeeper final : public Impl {
 public:
  ToKeeper(const Output& output, const ImageHeader& header) : Impl(output.name, header.info) {
    for (const OutputView& array : output.keeper->place(name, header)) bands_.emplace_back(array);
  }

  [[nodiscard]] ImageSink& band(int index) override { return bands_.at(index); }
  [[nodiscard]] const OutputView* view(int index) const override { return &bands_.at(index).view; }

 private:
  std::vector<ArraySink> bands_;
};

/// Hands the driver one row at a time, which bypasses GDAL's block cache.
class ImageWriter::ToFile final : public Impl {
 public:
  ToFile(const std::string& path, const ImageHeader& header, bool overwrite)
      : Impl(path, checked(path, header)), file_(path, overwrite) {
    if (!is_tiff(path)) header_.emplace(path + ".hdr", overwrite);
    for (int k = 0; k < std::ssize(header.bands); ++k) bands_.emplace_back(*this, k + 1);
    register_drivers();
    const Writing writing;
    create();
    writing.errors.check<Error>(path, "cannot be written", dataset_ ? CE_None : CE_Failure);
    write_georeference(*dataset_, header.georeference);
    for (int k = 0; k < std::ssize(bands_); ++k) label(*dataset_->GetRasterBand(k + 1), header.bands[k]);
    writing.errors.check<Error>(path, "cannot be written");
  }

  ~ToFile() override {
    const Writing writing;
    // Otherwise closing would first fill in every row that was never written.
    if (dataset_) dataset_->MarkSuppressOnClose();
    dataset_.reset();
  }

  [[nodiscard]] ImageSink& band(int index) override { return bands_.at(index); }

  void commit() override {
    if (!std::exchange(complete_, false))
      throw Error(file_.path() + ": is not complete, or was already committed");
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
      // Pillow cannot read a single 16-bit band that is marked as a separate plane.
      if (bands_.size() > 1) options.SetNameValue("INTERLEAVE", "BAND");
      options.SetNameValue("PHOTOMETRIC", "MINISBLACK");  // Or three or four bands of bytes would be colour.
      options.SetNameValue("BLOCKYSIZE", "1");
    }
    const std::string staged = fs::absolute(file_.temporary_path());
    // GDAL would show an empty file to every driver, one of which takes 20 ms to open PROJ's database.
    fs::remove(staged);
    GDALDriver& driver = *GetGDALDriverManager()->GetDriverByName(header_ ? "ENVI" : "GTiff");
    dataset_.reset(driver.Create(staged.c_str(), info.size.cols, info.size.rows, bands_.size(),
                                 gdal_type(info.type), options.List()));
    // The driver names the header itself and keeps it open, so it can move to where it will be cleaned up.
    if (header_ && fs::exists(staged + ".hdr")) fs::rename(staged + ".hdr", header_->temporary_path());
  }

  void label(GDALRasterBand& band, const BandLabel& own) const {
    if (!own.name.empty()) band.SetDescription((header_ ? envi_text(own.name) : own.name).c_str());
    if (!own.unit.empty()) band.SetUnitType(own.unit.c_str());
    if (!own.colour.empty() && bands_.size() > 1)
      band.SetColorInterpretation(GDALGetColorInterpretationByName(own.colour.c_str()));
    if (own.scale != 1) band.SetScale(own.scale);
    if (own.offset != 0) band.SetOffset(own.offset);
    if (info.no_data) band.SetNoDataValue(*info.no_data);
  }

  /// As soon as the last row is in, so that a full disk shows before any output is committed.
  void close() {
    const Writing writing;
    if (header_)
      dataset_->SetDescription(
          envi_text(fs::path(file_.path()).filename()).c_str());  // The header quotes it.
    GDALClose(dataset_.release());
    writing.errors.check<Error>(file_.path(), "cannot be written");
    complete_ = true;
  }

  struct BandSink final : ImageSink {
    BandSink(ToFile& writer, int band) : owner(writer), number(band) {}

    void write(Index first_row, Index rows, const void* samples) override {
      const auto [size, type, no_data] = owner.info;
      if (first_row != written || rows < 1 || first_row + rows > size.rows)
        throw Error(owner.file_.path() + ": rows must come once each, from the top down");
      const Writing writing;
      for (Index y = 0; y < rows; ++y) {
        const std::byte* row = static_cast<const std::byte*>(samples) + y * size.cols * sample_bytes(type);
        // GDAL alters a block only to swap its bytes, and we write the machine's order.
        const CPLErr result =
            owner.dataset_->GetRasterBand(number)->WriteBlock(0, first_row + y, const_cast<std::byte*>(row));
        writing.errors.check<Error>(owner.file_.path(), "cannot be written", result);
      }
      written += rows;
      if (written == owner.info.size.rows && ++owner.bands_done_ == std::ssize(owner.bands_)) owner.close();
    }

    ToFile& owner;
    int number;
    Index written = 0;
  };

  std::vector<BandSink> bands_;
  Index bands_done_ = 0;
  StagedFile file_;
  std::optional<StagedFile> header_;  ///< Set for ENVI.
  Dataset dataset_;
  bool complete_ = false;
};

std::vector<std::string> image_files(const Output& output) {
  if (output.keeper != nullptr) return {};
  if (is_tiff(output.name)) return {output.name};
  return {output.name, output.name + ".hdr"};
}

ImageWriter::ImageWriter(const Output& output, const ImageHeader& header, bool overwrite) {
  if (output.keeper != nullptr) {
    impl_ = std::make_unique<ToKeeper>(output, header);
  } else {
    impl_ = std::make_unique<ToFile>(output.name, header, overwrite);
  }
}

ImageWriter::~ImageWriter() = default;

ImageSink& ImageWriter::band(int index) {
  return impl_->band(index);
}

const OutputView* ImageWriter::view(int index) const {
  return impl_->view(index);
}

void ImageWriter::copy(int index, const ImageSource& source, const Execution& execution,
                       const Progress& progress) {
  const Size size = impl_->info.size;
  if (source.info().size != size || source.info().type != impl_->info.type)
    throw InputError(impl_->name + ": a band differs from the file in size or sample type");
  const Index row_bytes = size.cols * sample_bytes(impl_->info.type);
  const Index strip_rows =
      std::clamp<Index>((execution.memory > 0 ? execution.memory : kStripBytes) / row_bytes, 1, kTile);
  std::vector<std::byte> strip(strip_rows * row_bytes);
  const int cores = tbb::this_task_arena::max_concurrency();
  tbb::task_arena arena(execution.threads > 0 ? std::min(execution.threads, cores) : cores);
  for (Index row = 0; row < size.rows; row += strip_rows) {
    const Rect area{row, 0, std::min(strip_rows, size.rows - row), size.cols};
    arena.execute([&] { read_strip(source, area, strip.data(), row_bytes); });
    band(index).write(row, area.rows, strip.data());
    if (progress && !progress(static_cast<double>(area.end_row()) / static_cast<double>(size.rows)))
      throw Cancelled();
  }
}

void ImageWriter::commit() {
  impl_->commit();
}

}  // namespace subpix::io
