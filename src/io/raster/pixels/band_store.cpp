#include "io/raster/pixels/band_store.h"

#include <fmt/format.h>
#include <gdal_priv.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "core/rect.h"
#include "io/raster/pixels/decoded_source.h"
#include "io/staging/output_file.h"
#include "subpix/io/decoder_limit.h"

namespace subpix::io {
namespace {

/// Beyond this a store goes to a file however much memory is allowed, and the system's cache serves as well.
constexpr Index kMostInMemory = Index{2} << 30;

std::atomic<Index> bytes_in_memory = 0;

/// Stores leave a third of the limit to the caches of other files.
bool reserve_memory(Index bytes) {
  if (bytes > kMostInMemory) return false;
  if (bytes_in_memory.fetch_add(bytes) + bytes <= DecoderLimit::for_caches() / 3 * 2) return true;
  bytes_in_memory -= bytes;
  return false;
}

}  // namespace

class BandStore::Storage {
 public:
  Storage(const std::string& name, Index bytes) : bytes_(bytes) {
    if (reserve_memory(bytes)) {
      memory_.reset(new (std::nothrow) std::byte[bytes]);
      if (memory_) return;
      bytes_in_memory -= bytes;
    }
    std::error_code error;
    const std::filesystem::path folder = std::filesystem::temp_directory_path(error);
    const std::string title =
        fmt::format("{}: its {} decoded bytes exceed the memory allowed, and a temporary file in {}", name,
                    bytes, error ? "TMPDIR" : folder.string() + " (TMPDIR)");
    std::string path = folder / "subpix-XXXXXX";
    const int descriptor = error ? -1 : mkstemp(path.data());
    if (descriptor < 0)
      throw Error(fmt::format("{}: cannot be created: {}", title,
                              error ? error.message() : std::generic_category().message(errno)));
    close(descriptor);
    file_.emplace(path, title, OutputFile::Use::scratch);
    unlink(path.c_str());  // The file then goes however the process ends.
  }
  ~Storage() {
    if (memory_) bytes_in_memory -= bytes_;
  }
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  /// Calls `fill` with room for the bytes from `position` on.
  template <class Fill>
  void put(Index position, Index bytes, Fill fill) {
    if (memory_) return fill(&memory_[position]);
    std::vector<std::byte> buffer(bytes);
    fill(buffer.data());
    file_->write(position, buffer);
  }

  void get(Index position, Index bytes, std::byte* out) const {
    if (memory_) {
      std::memcpy(out, &memory_[position], bytes);
    } else if (!file_->read(position, {out, out + bytes})) {
      throw Error("the temporary file of decoded pixels was cut short");
    }
  }

 private:
  Index bytes_;
  std::unique_ptr<std::byte[]> memory_;
  std::optional<OutputFile> file_;
};

BandStore::BandStore(Dataset dataset, std::vector<BandDecoder> decoders, Size chunk)
    : dataset_(std::move(dataset)),
      decoders_(std::move(decoders)),
      size_(size_of(*dataset_)),
      chunk_(chunk),
      chunk_count_{ceil_div(size_.rows, chunk.rows), ceil_div(size_.cols, chunk.cols)},
      stream_(is_stream(*dataset_)),
      bands_per_piece_(
          metadata(*dataset_, "INTERLEAVE", "IMAGE_STRUCTURE") == "BAND" ? 1 : std::ssize(decoders_)),
      bytes_before_{0},
      decoded_(std::ssize(decoders_) / bands_per_piece_ * chunk_count_.area()) {
  for (const BandDecoder& decoder : decoders_)
    bytes_before_.push_back(bytes_before_.back() + sample_bytes(decoder.info().type));
}

BandStore::~BandStore() = default;

Index BandStore::memory_held() {
  return bytes_in_memory;
}

Rect BandStore::area_of(Index chunk) const {
  return overlap({chunk / chunk_count_.cols * chunk_.rows, chunk % chunk_count_.cols * chunk_.cols,
                  chunk_.rows, chunk_.cols},
                 whole(size_));
}

Index BandStore::position_of(Index band, const Rect& chunk) const {
  const Index pixels_before = chunk.row * size_.cols + chunk.col * chunk.rows;
  return pixels_before * bytes_before_.back() + chunk.area() * bytes_before_[band];
}

void BandStore::read(std::size_t band, const Rect& area, void* out, Index row_bytes) {
  const auto number = static_cast<Index>(band);
  const Index bytes = sample_bytes(info(band).type);
  for (Index i = area.row / chunk_.rows; i * chunk_.rows < area.end_row(); ++i) {
    for (Index j = area.col / chunk_.cols; j * chunk_.cols < area.end_col(); ++j) {
      const Index chunk = i * chunk_count_.cols + j;
      ensure_decoded(number / bands_per_piece_ * chunk_count_.area() + chunk);
      const Rect kept = area_of(chunk);
      const Rect part = overlap(kept, area);
      for (Index row = part.row; row < part.end_row(); ++row) {
        storage_->get(
            position_of(number, kept) + ((row - kept.row) * kept.cols + part.col - kept.col) * bytes,
            part.cols * bytes,
            static_cast<std::byte*>(out) + (row - area.row) * row_bytes + (part.col - area.col) * bytes);
      }
    }
  }
}

void BandStore::ensure_decoded(Index piece) {
  if (decoded_[piece]) return;
  const std::scoped_lock lock(mutex_);
  // A decoder that has failed once goes on to deliver rubbish without complaint.
  if (failure_) std::rethrow_exception(failure_);
  try {
    for (; stream_ && next_piece_ <= piece; ++next_piece_) decode(next_piece_);
    if (!decoded_[piece]) decode(piece);
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

void BandStore::decode(Index piece) {
  if (!storage_)
    storage_ = std::make_unique<Storage>(decoders_.front().name(), size_.area() * bytes_before_.back());
  const Index first = piece / chunk_count_.area() * bands_per_piece_;
  const Rect area = area_of(piece % chunk_count_.area());
  const Index position = position_of(first, area);
  storage_->put(position, position_of(first + bands_per_piece_, area) - position, [&](std::byte* out) {
    BandDecoder::decode_all(std::span(decoders_).subspan(first, bands_per_piece_), *dataset_, area, out);
  });
  decoded_[piece] = true;
}

}  // namespace subpix::io
