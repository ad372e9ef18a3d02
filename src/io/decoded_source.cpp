#include "io/decoded_source.h"

#include <tbb/enumerable_thread_specific.h>

#include <algorithm>
#include <array>
#include <deque>
#include <exception>
#include <mutex>
#include <utility>

#include "io/chunk_cache.h"
#include "io/file_layout.h"

namespace subpix::io {
namespace {

constexpr Index kChunkSide = 512;  // Large enough to hide GDAL's cost per call.
constexpr Index kMinCacheBytes = Index{32} << 20;
// Going back in a stream means decoding again from the top, so more is kept.
constexpr Index kMinStreamCacheBytes = Index{256} << 20;

/// Whole blocks, so that none is decoded twice.
Size chunk_size(GDALDataset& dataset, int band) {
  const Size size = size_of(dataset);
  // A VRT's blocks say nothing of its sources', which may be strips or large tiles.
  const Size block = driver_name(dataset) == "VRT" ? Size{kChunkSide, std::min(size.cols, 64 * kChunkSide)}
                                                   : block_size(*dataset.GetRasterBand(band));
  const auto round_up = [](Index n, Index unit) { return (n + unit - 1) / unit * unit; };
  const Index cols = std::min(size.cols, round_up(kChunkSide, block.cols));
  const Index rows = round_up(std::max<Index>(1, kChunkSide * kChunkSide / cols), block.rows);
  return {std::min(size.rows, rows), cols};
}

/// Formats whose blocks decode independently. Each thread has its own dataset, and keeps it: GDAL shares
/// some file handles among the datasets that one thread has opened.
class ParallelSource final : public ImageSource {
 public:
  ParallelSource(Dataset dataset, BandDecoder decoder)
      : decoder_(std::move(decoder)),
        driver_(driver_name(*dataset)),
        cache_(info(), chunk_size(*dataset, decoder_.band()), kMinCacheBytes,
               [this](const Rect& area, std::byte* out) { decoder_.decode(own_dataset(), area, out); }) {
    datasets_.local() = std::move(dataset);
  }

  [[nodiscard]] const ImageInfo& info() const override { return decoder_.info(); }
  void read(const Rect& area, void* out, Index row_bytes) const override {
    cache_.read(area, out, row_bytes);
  }
  [[nodiscard]] std::optional<Index> rows_at_once() const override { return cache_.rows_at_once(); }

 private:
  GDALDataset& own_dataset() {
    Dataset& dataset = datasets_.local();
    if (!dataset) {
      Dataset opened = open_dataset(decoder_.name(), std::array<const char*, 2>{driver_.c_str()}.data());
      if (size_of(*opened) != info().size || opened->GetRasterCount() < decoder_.band()) {
        throw InputError(decoder_.name() + ": changed while it was being read");
      }
      dataset = std::move(opened);
    }
    return *dataset;
  }

  BandDecoder decoder_;
  std::string driver_;
  tbb::enumerable_thread_specific<Dataset> datasets_;
  mutable ChunkCache cache_;
};

/// HDF5 runs one call at a time in a process: behind its own lock if it was built with one, and else not
/// safely at all.
class Hdf5Source final : public ImageSource {
 public:
  Hdf5Source(Dataset dataset, BandDecoder decoder)
      : dataset_(std::move(dataset)),
        decoder_(std::move(decoder)),
        cache_(info(), chunk_size(*dataset_, decoder_.band()), kMinCacheBytes,
               [this](const Rect& area, std::byte* out) { decode(area, out); }) {}

  [[nodiscard]] const ImageInfo& info() const override { return decoder_.info(); }
  void read(const Rect& area, void* out, Index row_bytes) const override {
    cache_.read(area, out, row_bytes);
  }
  [[nodiscard]] std::optional<Index> rows_at_once() const override { return cache_.rows_at_once(); }

 private:
  void decode(const Rect& area, std::byte* out) {
    static std::mutex library;
    const std::scoped_lock lock(library);
    const QuietHdf5 quiet;
    decoder_.decode(*dataset_, area, out);
  }

  Dataset dataset_;
  BandDecoder decoder_;
  mutable ChunkCache cache_;
};

/// Formats that decode only from the top down. One dataset moves forward, and the rows that it passes on
/// the way to a read are kept for the threads that are behind.
class Stream {
 public:
  Stream(Dataset dataset, std::vector<BandDecoder> decoders)
      : dataset_(std::move(dataset)), decoders_(std::move(decoders)) {
    const Size chunk = chunk_size(*dataset_, decoders_.front().band());
    for (std::size_t band = 0; band < decoders_.size(); ++band) {
      caches_.emplace_back(info(band), chunk, kMinStreamCacheBytes,
                           [this, band](const Rect& area, std::byte* out) { decode(band, area, out); });
    }
  }

  [[nodiscard]] const ImageInfo& info(std::size_t band) const { return decoders_[band].info(); }
  [[nodiscard]] std::optional<Index> rows_at_once(std::size_t band) const {
    return caches_[band].rows_at_once();
  }

  void read(std::size_t band, const Rect& area, void* out, Index row_bytes) {
    const std::scoped_lock lock(mutex_);
    for (; next_row_ < area.row; ++next_row_) caches_[band].load({next_row_, 0, 1, info(band).size.cols});
    caches_[band].read(area, out, row_bytes);
  }

 private:
  void decode(std::size_t band, const Rect& area, std::byte* out) {
    // A decoder that has failed once goes on to deliver rubbish without complaint.
    if (failure_) std::rethrow_exception(failure_);
    try {
      decoders_[band].decode(*dataset_, area, out, /*keep=*/true);
      if (std::exchange(sharing_, true)) return;
      // GDAL now holds this area of every band.
      for (std::size_t other = 0; other < caches_.size(); ++other) {
        if (other != band) caches_[other].load(area);
      }
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
    sharing_ = false;
    BandDecoder::forget(*dataset_);
  }

  Dataset dataset_;
  std::vector<BandDecoder> decoders_;
  std::mutex mutex_;
  std::deque<ChunkCache> caches_;
  Index next_row_ = 0;    ///< Every row above has been decoded.
  bool sharing_ = false;  ///< Whether the other bands are taking an area that one has asked for.
  std::exception_ptr failure_;
};

class StreamSource final : public ImageSource {
 public:
  StreamSource(std::shared_ptr<Stream> stream, std::size_t band) : stream_(std::move(stream)), band_(band) {}

  [[nodiscard]] const ImageInfo& info() const override { return stream_->info(band_); }
  void read(const Rect& area, void* out, Index row_bytes) const override {
    stream_->read(band_, area, out, row_bytes);
  }
  [[nodiscard]] std::optional<Index> rows_at_once() const override { return stream_->rows_at_once(band_); }

 private:
  std::shared_ptr<Stream> stream_;
  std::size_t band_;
};

}  // namespace

bool is_stream(GDALDataset& dataset) {
  const std::string_view driver = driver_name(dataset);
  return driver == "PNG" || driver == "JPEG" || driver == "BIGGIF" || is_split_strip(dataset) ||
         // These hold the whole image in each dataset, or a gzip stream.
         driver == "GIF" || driver == "WEBP" || metadata(dataset, "file_compression", "ENVI") == "1";
}

std::vector<std::unique_ptr<ImageSource>> make_stream_sources(Dataset dataset,
                                                              std::vector<BandDecoder> decoders) {
  std::vector<std::unique_ptr<ImageSource>> sources(decoders.size());
  const auto stream = std::make_shared<Stream>(std::move(dataset), std::move(decoders));
  for (std::size_t band = 0; band < sources.size(); ++band)
    sources[band] = std::make_unique<StreamSource>(stream, band);
  return sources;
}

std::unique_ptr<ImageSource> make_decoded_source(Dataset dataset, BandDecoder decoder) {
  if (is_stream(*dataset))
    return std::move(make_stream_sources(std::move(dataset), {std::move(decoder)}).front());
  const std::string_view driver = driver_name(*dataset);
  if (driver.starts_with("HDF5") || driver == "netCDF") {
    return std::make_unique<Hdf5Source>(std::move(dataset), std::move(decoder));
  }
  return std::make_unique<ParallelSource>(std::move(dataset), std::move(decoder));
}

}  // namespace subpix::io
