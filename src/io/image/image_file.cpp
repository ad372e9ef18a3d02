#include "subpix/io/image_file.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <limits>
#include <optional>
#include <utility>

#include <gdal_priv.h>
#include <ogr_spatialref.h>
#include "core/message.h"
#include "core/parallel.h"
#include "io/metadata/aux_file.h"
#include "io/metadata/georeference.h"
#include "io/metadata/metadata.h"
#include "io/raster/pixels/direct_source.h"
#include "io/staging/journal_file.h"
#include "io/staging/output_names.h"
#include "io/staging/staged_file.h"

namespace subpix::io {
namespace {

enum class ImageFormat : std::uint8_t { tiff, envi };

std::array<const char*, 2> driver_for(ImageFormat format) {
  return {format == ImageFormat::tiff ? "GTiff" : "ENVI", nullptr};
}

/// Writes all of the header that the format can hold.
void create(const std::string& path, const std::string& name, ImageFormat format, const ImageHeader& header) {
  const auto [size, type, no_data] = header.info;
  const auto count = static_cast<int>(header.bands.size());
  CPLStringList options;
  if (format == ImageFormat::envi) {
    options.SetNameValue("SUFFIX", "ADD");
  } else {
    // Pillow cannot read a single 16-bit band that is marked as a separate plane.
    if (count > 1) options.SetNameValue("INTERLEAVE", "BAND");
    // Otherwise three or four bands of bytes would be colour.
    options.SetNameValue("PHOTOMETRIC", "MINISBLACK");
    options.SetNameValue("BLOCKYSIZE", "1");
  }
  register_drivers();
  const GdalWriting writing;
  const auto check = [&](bool done) { writing.errors.check_written(name, done); };
  // GDAL would show what is there to every driver, one of which takes 20 ms to open PROJ's database.
  std::filesystem::remove(path);
  GDALDriver& driver = *GetGDALDriverManager()->GetDriverByName(driver_for(format)[0]);
  Dataset dataset(driver.Create(path.c_str(), size.cols, size.rows, count, gdal_type(type), options.List()));
  check(dataset != nullptr);
  write_image_settings(*dataset, header.settings);
  {
    const GdalErrors unsupported;  // What the format refuses goes to the .aux.xml.
    write_items(*dataset, header.metadata);
    write_georeference(*dataset, header.georeference);
    for (int k = 0; k < count; ++k) write_label(*dataset->GetRasterBand(k + 1), header.bands[k]);
  }
  if (no_data && format == ImageFormat::tiff) {
    // Closing a TIFF would write the no-data value to every pixel. With none, it only extends the file.
    GDALClose(dataset.release());
    dataset.reset(
        GDALDataset::Open(path.c_str(), GDAL_OF_RASTER | GDAL_OF_UPDATE, driver_for(format).data()));
    check(dataset != nullptr);
  }
  for (int k = 0; no_data && k < count; ++k) dataset->GetRasterBand(k + 1)->SetNoDataValue(*no_data);
  if (format == ImageFormat::envi)
    dataset->SetDescription(
        envi_text(std::filesystem::path(name).filename()).c_str());  // ENVI's header quotes this description.
  GDALClose(dataset.release());
  check(true);
}

/// An ENVI header gives a projection in ESRI's dialect, which lacks such systems as a rotated pole.
bool envi_can_name(const std::string& projection) {
  static constexpr std::array<const char*, 2> kOptions = {"FORMAT=WKT1_ESRI", nullptr};
  const GdalErrors ignored;
  char* text = nullptr;
  const bool named =
      projection.empty() || from_wkt(projection).exportToWkt(&text, kOptions.data()) == OGRERR_NONE;
  VSIFree(text);
  return named;
}

bool envi_keeps_place(const std::string& path, const ImageHeader& header) {
  const GdalErrors ignored;
  const Dataset dataset = try_open(path, driver_for(ImageFormat::envi).data());
  return dataset && keeps_place(read_georeference(*dataset), header.georeference, header.info.size);
}

/// Makes a file whose header is complete. Its samples are then written in place, so a run that is killed
/// leaves a file that another can finish. ENVI's header goes to `path` + ".hdr". Messages and that header
/// call the file `name`.
void create_blank_image(const std::string& path, const std::string& name, ImageFormat format,
                        const ImageHeader& header) {
  ImageHeader wanted = format == ImageFormat::envi ? in_envi_terms(header) : header;
  if (wanted.bands.size() == 1) wanted.bands.front().colour.clear();
  std::filesystem::remove(path + kAuxSuffix);
  ImageHeader own = wanted;
  // ENVI's fields for these hold no projection, and GDAL reads them only where there is no map.
  if (format == ImageFormat::envi) {
    own.georeference.control_points.clear();
    own.georeference.rpc.clear();
    if (!envi_can_name(own.georeference.projection)) own.georeference = {};
  }
  create(path, name, format, own);
  // The nearest grid that ENVI can describe would be a wrong one, and GDAL would prefer it to the .aux.xml.
  if (format == ImageFormat::envi && own.georeference.transform && !envi_keeps_place(path, own)) {
    own.georeference = {};
    create(path, name, format, own);
  }
  write_aux_file(path, name, wanted);
}

/// Returns where each band's rows lie, one after another. The list is empty unless the file is whole and fits
/// the header.
std::vector<FileLayout> locate_bands(const std::string& path, ImageFormat format, const ImageHeader& header) {
  const Size size = header.info.size;
  const Dataset dataset = try_open(path, driver_for(format).data());
  if (!dataset || size_of(*dataset) != size || dataset->GetRasterCount() != std::ssize(header.bands))
    return {};
  std::vector<FileLayout> bands;
  for (int band = 1; band <= dataset->GetRasterCount(); ++band) {
    std::optional<FileLayout> layout = find_layout(*dataset, band);
    if (!layout || layout->type != gdal_type(header.info.type)) return {};
    const Index first = layout->block_starts.front();
    if (layout->block_starts.back() != first + (size.rows - layout->block.rows) * layout->row_bytes)
      return {};
    layout->block = size;
    layout->block_starts = {first};
    bands.push_back(std::move(*layout));
  }
  return bands;
}

constexpr Index kReadSide =
    256;  // This side is in pixels. Sources that compute need a margin, so square reads suit them best.
constexpr Index kStripBytes = Index{256} << 20;

const ImageInfo& checked(const std::string& path, const ImageHeader& header) {
  require_image_name(path, std::ssize(header.bands));
  if (header.bands.empty()) throw InputError(path + ": there is no band to write");
  if (std::max(header.info.size.rows, header.info.size.cols) > std::numeric_limits<int>::max())
    throw InputError(path + ": a side must be below 2^31 pixels");
  if (header.info.type == SampleType::complex_int16 && !names_tiff(path))
    throw InputError(path + ": ENVI has no complex integers; name a .tif");
  return header.info;
}

void read_strip(const ImageSource& source, const Rect& area, std::byte* strip, Index row_bytes) {
  tbb::parallel_for(Index{0}, area.cols, kReadSide, [&](Index col) {
    source.read({area.row, col, area.rows, std::min(kReadSide, area.cols - col)},
                strip + col * sample_bytes(source.info().type), row_bytes);
  });
}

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

class ImageWriter::ToStore final : public Impl {
 public:
  ToStore(const Output& output, const ImageHeader& header) : Impl(output.name, header.info) {
    for (const OutputView& array : output.store->place(name, header)) bands_.emplace_back(array);
  }

  [[nodiscard]] ImageSink& band(int index) override { return bands_.at(index); }
  [[nodiscard]] const OutputView* view(int index) const override { return &bands_.at(index).view; }

 private:
  struct ArraySink final : ImageSink {
    explicit ArraySink(const OutputView& array) : view(array) {}

    void write(Index first_row, Index rows, const void* samples) override {
      const ImageView& image = view.image();
      if (image.memory() != Memory::host) throw InputError("this job cannot fill an array on a GPU");
      const ImageView strip(samples, {{rows, image.info().size.cols}, image.info().type, {}});
      strip.read({0, 0, rows, image.info().size.cols}, view.at({first_row, 0}), image.row_bytes());
    }

    OutputView view;
  };

  std::vector<ArraySink> bands_;
};

/// The journal has a checksum of each strip, by which a later run knows those that reached the disk.
class ImageWriter::ToFile final : public Impl {
 public:
  ToFile(const Output& output, const ImageHeader& header, bool overwrite)
      : Impl(output.name, checked(output.name, header)),
        staged_(output, overwrite),
        journal_(staged_.folder().journal("image")),
        bands_(header.bands.size(), BandSink(*this)) {
    const ImageFormat format = names_tiff(name) ? ImageFormat::tiff : ImageFormat::envi;
    if (format == ImageFormat::envi) {
      require_free_header(name);
      staged_.add_sidecar(".hdr");
    }
    const std::string& path = staged_.temporary_path();
    std::vector<FileLayout> layouts;
    if (staged_.folder().resumed()) layouts = locate_bands(path, format, header);
    if (layouts.empty()) {
      create_blank_image(path, name, format, header);
      layouts = locate_bands(path, format, header);
    }
    if (layouts.empty()) throw Error(name + ": cannot be written: GDAL left no room for its samples");
    file_.emplace(path, name);
    for (std::size_t k = 0; k < bands_.size(); ++k) bands_[k].start = layouts[k].block_starts.front();
    while (journal_ != nullptr &&
           journal_->replay([&](std::string_view record) { return replay_strip(record); })) {
    }
    for (std::size_t k = 0, latest = 0; k < bands_.size(); ++k) {
      if (bands_[k].written == 0) continue;
      const ImageInfo part{{bands_[k].written, info.size.cols}, info.type, {}};
      const DirectSource* sibling = bands_[std::exchange(latest, k)].earlier.get();
      bands_[k].earlier = std::make_shared<DirectSource>(layouts[k], part, sibling);
    }
    close_if_complete();
  }

  [[nodiscard]] ImageSink& band(int index) override { return bands_.at(index); }

  void commit() override {
    if (!std::exchange(complete_, false)) throw Error(name + ": is not complete, or was already committed");
    staged_.commit();
  }

 private:
  struct BandSink final : ImageSink {
    explicit BandSink(ToFile& writer) : owner(writer) {}
    void write(Index first_row, Index rows, const void* samples) override {
      owner.write(*this, first_row, rows, samples);
    }
    [[nodiscard]] const ImageSource* kept() const override { return earlier.get(); }

    ToFile& owner;
    Index start = 0;    ///< The band begins this many bytes into the file.
    Index written = 0;  ///< The rows that are written so far.
    std::shared_ptr<const DirectSource> earlier;
  };

  struct Strip {
    Index band = 0;
    Index rows = 0;
    std::uint64_t sum = 0;
  };

  [[nodiscard]] Index row_bytes() const { return info.size.cols * sample_bytes(info.type); }

  void write(BandSink& sink, Index first_row, Index rows, const void* samples) {
    if (first_row != sink.written || rows < 1 || first_row + rows > info.size.rows)
      throw Error(name + ": rows must come once each, from the top down");
    const std::span bytes(static_cast<const std::byte*>(samples), rows * row_bytes());
    Strip strip{&sink - bands_.data(), rows};
    // Only one thread at a time can write to a file, so another takes the checksum meanwhile.
    tbb::this_task_arena::isolate([&] {
      parallel_each(journal_ != nullptr ? 2 : 1, [&](Index task) {
        if (task == 0) return file_->write(sink.start + first_row * row_bytes(), bytes);
        strip.sum = checksum(bytes);
      });
    });
    if (journal_ != nullptr) journal_->record(Message().put(strip).bytes());
    sink.written += rows;
    close_if_complete();
  }

  bool replay_strip(std::string_view record) {
    const auto strip = MessageReader(record).get<Strip>();
    BandSink& sink = bands_.at(strip.band);
    std::vector<std::byte> row(row_bytes());
    std::uint32_t sum = 0;
    for (Index y = sink.written; y < sink.written + strip.rows; ++y) {
      if (!file_->read(sink.start + y * row_bytes(), row)) return false;
      sum = checksum(row, sum);
    }
    if (sum == strip.sum) sink.written += strip.rows;
    return sum == strip.sum;
  }

  /// Closes the file as soon as the last row is in, so that a full disk shows before any output is committed.
  void close_if_complete() {
    if (std::ranges::count(bands_, info.size.rows, &BandSink::written) < std::ssize(bands_)) return;
    file_->close();
    complete_ = true;
  }

  StagedFile staged_;
  Journal* journal_;
  std::vector<BandSink> bands_;
  std::optional<OutputFile> file_;
  bool complete_ = false;
};

std::vector<std::string> image_files(const Output& output) {
  if (output.store != nullptr) return {};
  if (names_tiff(output.name)) return {output.name};
  require_free_header(output.name);
  return {output.name, output.name + ".hdr"};
}

ImageWriter::ImageWriter(const Output& output, const ImageHeader& header, bool overwrite) {
  if (output.store != nullptr) {
    impl_ = std::make_unique<ToStore>(output, header);
  } else {
    impl_ = std::make_unique<ToFile>(output, header, overwrite);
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
  const Index strip_rows = std::clamp<Index>(
      (execution.memory > 0 ? std::min(execution.memory, kStripBytes) : kStripBytes) / row_bytes, 1,
      kReadSide);
  std::vector<std::byte> strip(strip_rows * row_bytes);
  const int cores = tbb::this_task_arena::max_concurrency();
  tbb::task_arena arena(execution.threads > 0 ? std::min(execution.threads, cores) : cores);
  const ImageSource* kept = band(index).kept();
  for (Index row = kept != nullptr ? kept->info().size.rows : 0; row < size.rows; row += strip_rows) {
    const Rect area{row, 0, std::min(strip_rows, size.rows - row), size.cols};
    arena.execute([&] {
      read_strip(source, area, strip.data(), row_bytes);
      band(index).write(row, area.rows, strip.data());
    });
    if (progress && !progress(static_cast<double>(area.end_row()) / static_cast<double>(size.rows)))
      throw Cancelled();
  }
}

void ImageWriter::commit() {
  impl_->commit();
}

}  // namespace subpix::io
