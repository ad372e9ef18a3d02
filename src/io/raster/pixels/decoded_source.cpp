#include "io/raster/pixels/decoded_source.h"

#include <malloc.h>
#include <tbb/enumerable_thread_specific.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <list>
#include <mutex>
#include <utility>

#include <gdal_priv.h>
#include "core/rect.h"
#include "io/raster/chunks/chunk_reader.h"
#include "io/raster/file_layout.h"
#include "io/raster/pixels/band_store.h"
#include "io/raster/pixels/chunk_cache.h"
#include "io/raster/pixels/decoding_ahead.h"

namespace subpix::io {
namespace {

constexpr Index kChunkSide = 512;  // A chunk of this side is large enough to hide GDAL's cost per call.

/// Each thread works on a block of its own, so many threads are spread over several strips of an image.
Index least_cache_bytes(SampleType type) {
  constexpr Index kLeastBytes = Index{32} << 20;
  constexpr Index kPixelsPerThread = 4 * kChunkSide * kChunkSide;
  return std::max(kLeastBytes,
                  tbb::this_task_arena::max_concurrency() * kPixelsPerThread * sample_bytes(type));
}

/// A chunk is made of whole blocks, so that none is decoded twice. `bands` are decoded at once.
Size chunk_size(GDALDataset& dataset, int band, Index bands = 1) {
  const Size size = size_of(dataset);
  // A VRT's blocks say nothing of its sources', which may be strips or large tiles.
  const Size block = driver_name(dataset) == "VRT" ? Size{kChunkSide, std::min(size.cols, 64 * kChunkSide)}
                                                   : block_size(*dataset.GetRasterBand(band));
  const Index cols = std::min(size.cols, round_up(std::max<Index>(1, kChunkSide / bands), block.cols));
  const Index rows = round_up(std::max<Index>(1, kChunkSide * kChunkSide / bands / cols), block.rows);
  return {std::min(size.rows, rows), cols};
}

/// The bands of a format whose blocks decode independently. Each thread has its own dataset for all bands,
/// and keeps it: GDAL shares some file handles among the datasets that one thread has opened.
class BlockBands {
 public:
  BlockBands(Dataset dataset, std::vector<BandDecoder> decoders)
      : decoders_(std::move(decoders)),
        driver_(driver_name(*dataset)),
        band_count_(dataset->GetRasterCount()) {
    for (const BandDecoder& decoder : decoders_) chunks_.push_back(chunk_size(*dataset, decoder.band()));
    if (const BandDecoder& first = decoders_.front(); first.is_verbatim())
      reader_ = ChunkReader::open(first.name(), *dataset, first.info().type);
    (driver_.starts_with("HDF5") || driver_ == "netCDF" ? hdf5_ : datasets_.local()) = std::move(dataset);
  }

  [[nodiscard]] const ImageInfo& info(std::size_t band) const { return decoders_[band].info(); }
  void read(std::size_t band, const Rect& area, void* out, Index row_bytes) {
    cache_of(band)->read(area, out, row_bytes);
  }
  [[nodiscard]] std::optional<Index> rows_at_once(std::size_t band) { return cache_of(band)->rows_at_once(); }
  /// Only chunks that GDAL need not decode are quick enough to stop when asked.
  void decode_ahead(std::size_t band, const std::function<bool()>& go_on) {
    if (reader_) cache_of(band)->decode_ahead(go_on);
  }

 private:
  /// Jobs read a few bands at a time, so only the latest have a cache, and a share of the memory.
  std::shared_ptr<ChunkCache> cache_of(std::size_t band) {
    constexpr std::size_t kMostCaches = 4;
    const std::scoped_lock lock(mutex_);
    if (const auto found = std::ranges::find(caches_, band, &Cached::band); found != caches_.end()) {
      caches_.splice(caches_.begin(), caches_, found);
    } else {
      if (caches_.size() == kMostCaches) {
        caches_.pop_back();
        // What GDAL keeps for each band breaks up the freed chunks, which the allocator would hold but never
        // reuse.
        malloc_trim(0);
      }
      const auto fill = [this, band](const Rect& area, std::byte* out) {
        decode(decoders_[band], area, out);
      };
      const auto decoders = reader_ ? ChunkCache::Decoders::any_threads : ChunkCache::Decoders::readers;
      caches_.push_front(
          {band, std::make_shared<ChunkCache>(info(band), chunks_[band], least_cache_bytes(info(band).type),
                                              fill, decoders)});
    }
    return caches_.front().cache;
  }

  void decode(const BandDecoder& decoder, const Rect& area, std::byte* out) {
    if (reader_ && reader_->read(area, out)) return decoder.require_unshrunk();
    if (!hdf5_) return decoder.decode(own_dataset(decoder), area, out);
    // HDF5 runs one call at a time in a process: behind its own lock if it was built with one, and else not
    // safely at all.
    static std::mutex library;
    const std::scoped_lock lock(library);
    const QuietHdf5 quiet;
    decoder.decode(*hdf5_, area, out);
  }

  GDALDataset& own_dataset(const BandDecoder& decoder) {
    Dataset& dataset = datasets_.local();
    if (!dataset) {
      Dataset opened = open_dataset(decoder.name(), std::array<const char*, 2>{driver_.c_str()}.data());
      if (size_of(*opened) != decoder.info().size || opened->GetRasterCount() != band_count_)
        throw InputError(decoder.name() + ": changed while it was being read");
      dataset = std::move(opened);
    }
    return *dataset;
  }

  struct Cached {
    std::size_t band;
    std::shared_ptr<ChunkCache> cache;
  };

  std::vector<BandDecoder> decoders_;
  std::vector<Size> chunks_;
  std::string driver_;
  int band_count_;
  std::unique_ptr<ChunkReader> reader_;  ///< This is null if GDAL must decode every chunk.
  /// The one dataset that serves every thread, for HDF5 and netCDF. It is null for other formats.
  Dataset hdf5_;
  tbb::enumerable_thread_specific<Dataset> datasets_;
  std::mutex mutex_;
  std::list<Cached> caches_;  ///< The most recently used cache comes first.
};

/// One of the bands of a BlockBands or a BandStore.
template <class Bands>
class OneBand final : public ImageSource, public DecodesAhead {
 public:
  OneBand(std::shared_ptr<Bands> bands, std::size_t band) : bands_(std::move(bands)), band_(band) {}

  [[nodiscard]] const ImageInfo& info() const override { return bands_->info(band_); }
  void read(const Rect& area, void* out, Index row_bytes) const override {
    bands_->read(band_, area, out, row_bytes);
  }
  [[nodiscard]] std::optional<Index> rows_at_once() const override {
    if constexpr (std::is_same_v<Bands, BlockBands>) return bands_->rows_at_once(band_);
    return std::nullopt;
  }
  void decode_ahead(const std::function<bool()>& go_on) const override {
    if constexpr (std::is_same_v<Bands, BlockBands>) bands_->decode_ahead(band_, go_on);
  }

 private:
  std::shared_ptr<Bands> bands_;
  std::size_t band_;
};

template <class Bands>
std::vector<std::unique_ptr<ImageSource>> each_band(const std::shared_ptr<Bands>& bands, std::size_t count) {
  std::vector<std::unique_ptr<ImageSource>> sources(count);
  for (std::size_t band = 0; band < count; ++band)
    sources[band] = std::make_unique<OneBand<Bands>>(bands, band);
  return sources;
}

}  // namespace

bool is_stream(GDALDataset& dataset) {
  const std::string_view driver = driver_name(dataset);
  return driver == "PNG" || driver == "JPEG" || driver == "BIGGIF" || is_split_strip(dataset) ||
         // These hold the whole image in each dataset, or a gzip stream.
         driver == "GIF" || driver == "WEBP" || metadata(dataset, "file_compression", "ENVI") == "1";
}

bool is_interleaved_cube(GDALDataset& dataset, Index bands) {
  // For fewer bands, a pass for each band on every thread is quicker than one pass on one thread.
  constexpr Index kLeastBands = 9;
  return bands >= kLeastBands && metadata(dataset, "INTERLEAVE", "IMAGE_STRUCTURE") == "PIXEL";
}

std::vector<std::unique_ptr<ImageSource>> make_decoded_sources(Dataset dataset,
                                                               std::vector<BandDecoder> decoders) {
  const std::size_t count = decoders.size();
  if (!is_stream(*dataset) && !is_interleaved_cube(*dataset, std::ssize(decoders)))
    return each_band(std::make_shared<BlockBands>(std::move(dataset), std::move(decoders)), count);
  const Size chunk = chunk_size(*dataset, decoders.front().band(), std::ssize(decoders));
  return each_band(std::make_shared<BandStore>(std::move(dataset), std::move(decoders), chunk), count);
}

}  // namespace subpix::io
