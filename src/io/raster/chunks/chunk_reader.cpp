#include "io/raster/chunks/chunk_reader.h"

#include <fmt/format.h>

#include <limits>
#include <mutex>
#include <utility>
#include <vector>

#include <gdal_priv.h>
#include "core/rect.h"

namespace subpix::io {
namespace {

constexpr Size kAnyFile{1, std::numeric_limits<Index>::max() / 4};

/// Whether a writer could have stored a chunk there. A sparse TIFF gives zeros for the tiles that it lacks.
bool is_plausible(const ChunkExtent& extent, const ChunkFormat& format) {
  constexpr Index kMostHeaderBytes = 1024;
  return extent.position > 0 && extent.bytes > 0 && extent.bytes <= 2 * format.bytes() + kMostHeaderBytes &&
         extent.position < kAnyFile.cols - extent.bytes;
}

}  // namespace

void refuse_chunk(const std::string& name, Pixel corner) {
  throw InputError(fmt::format("{}: truncated or damaged: the chunk at row {}, column {} cannot be decoded",
                               name, corner.row, corner.col));
}

/// Scratch memory that all open readers share, so that it follows the number of threads and not of files.
class ChunkReader::Workspaces {
 public:
  struct Workspace {
    std::vector<std::byte> stored;
    ChunkDecoder decoder;
  };

  static std::shared_ptr<Workspaces> shared() {
    static std::mutex mutex;
    static std::weak_ptr<Workspaces> current;
    const std::scoped_lock lock(mutex);
    std::shared_ptr<Workspaces> workspaces = current.lock();
    if (!workspaces) current = workspaces = std::make_shared<Workspaces>();
    return workspaces;
  }

  Workspace take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return {};
    Workspace workspace = std::move(idle_.back());
    idle_.pop_back();
    return workspace;
  }

  void give_back(Workspace workspace) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(workspace));
  }

 private:
  std::mutex mutex_;
  std::vector<Workspace> idle_;
};

std::unique_ptr<ChunkReader> ChunkReader::open(const std::string& name, GDALDataset& dataset,
                                               SampleType type) {
  const GdalErrors ignored;
  if (dataset.GetRasterCount() != 1 ||
      block_size(*dataset.GetRasterBand(1)).area() > kMostChunkBytes / sample_bytes(type))
    return nullptr;
  std::optional<ChunkIndex> index;
  if (driver_name(dataset) == "HDF5Image") index = index_hdf5(dataset, type);
  if (driver_name(dataset) == "GTiff") index = index_tiff(dataset, type);
  if (!index || index->format.size != block_size(*dataset.GetRasterBand(1))) return nullptr;
  return std::make_unique<ChunkReader>(name, std::move(*index), type);
}

ChunkReader::ChunkReader(std::string name, ChunkIndex index, SampleType type)
    : name_(std::move(name)),
      index_(std::move(index)),
      sample_bytes_(sample_bytes(type)),
      file_({index_.path, GDT_Byte, kNativeOrder, kAnyFile, {0}, 1, kAnyFile.cols},
            {kAnyFile, SampleType::uint8, std::nullopt}),
      workspaces_(Workspaces::shared()) {}

bool ChunkReader::read(const Rect& area, std::byte* out) const {
  const ChunkFormat& format = index_.format;
  std::vector<std::pair<Rect, ChunkExtent>> chunks;
  for (Index row = area.row; row < area.end_row(); row += format.size.rows) {
    for (Index col = area.col; col < area.end_col(); col += format.size.cols) {
      const std::optional<ChunkExtent> extent = index_.find({row, col});
      if (extent && is_plausible(*extent, format))
        chunks.emplace_back(overlap({row, col, format.size.rows, format.size.cols}, area), *extent);
    }
  }
  // Every chunk is looked up first, since the index may know why GDAL would fail on one.
  if (std::ssize(chunks) < tiles_under(area, format.size).area()) return false;

  Workspaces::Workspace workspace = workspaces_->take();
  const Index row_bytes = area.cols * sample_bytes_;
  for (const auto& [part, extent] : chunks) {
    if (std::ssize(workspace.stored) < extent.bytes) workspace.stored.resize(extent.bytes);
    file_.read({0, extent.position, 1, extent.bytes}, workspace.stored.data(), extent.bytes);
    if (!workspace.decoder.decode(
            format, std::span(workspace.stored).first(extent.bytes), part.size(),
            out + (part.row - area.row) * row_bytes + (part.col - area.col) * sample_bytes_, row_bytes)) {
      refuse_chunk(name_, {part.row, part.col});
    }
  }
  workspaces_->give_back(std::move(workspace));
  return true;
}

}  // namespace subpix::io
