#include "io/raster/pixels/direct_source.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <span>
#include <system_error>
#include <utility>
#include <vector>
#include "core/rect.h"
#include "io/refusals.h"

namespace subpix::io {
namespace {

/// Gathers reads that follow each other in the file into one system call.
class ReadBatch {
 public:
  ReadBatch(int descriptor, const std::string& path) : descriptor_(descriptor), path_(path) {}

  void add(Index position, std::byte* out, Index bytes) {
    if (position != end_ || count_ == pieces_.size()) {
      flush();
      position_ = position;
    }
    if (count_ == 0 || out != out_end_) pieces_[count_++] = {out, 0};
    pieces_[count_ - 1].iov_len += bytes;
    end_ = position + bytes;
    out_end_ = out + bytes;
  }

  void flush() {
    std::span<iovec> left(pieces_.data(), std::exchange(count_, 0));
    while (!left.empty()) {
      const ssize_t got = left.size() == 1
                              ? pread(descriptor_, left[0].iov_base, left[0].iov_len, position_)
                              : preadv(descriptor_, left.data(), static_cast<int>(left.size()), position_);
      if (got < 0 && errno == EINTR) continue;
      if (got < 0) {
        throw InputError(
            fmt::format("{}: cannot be read: {}", path_, std::generic_category().message(errno)));
      }
      if (got == 0) throw InputError(fmt::format("{}: truncated: the file ends before byte {}", path_, end_));
      position_ += got;
      left = skip(left, got);
    }
  }

 private:
  static std::span<iovec> skip(std::span<iovec> pieces, std::size_t bytes) {
    for (; !pieces.empty() && bytes >= pieces[0].iov_len; pieces = pieces.subspan(1)) {
      bytes -= pieces[0].iov_len;
    }
    if (bytes > 0)
      pieces[0] = {static_cast<std::byte*>(pieces[0].iov_base) + bytes, pieces[0].iov_len - bytes};
    return pieces;
  }

  int descriptor_;
  const std::string& path_;
  std::array<iovec, 256> pieces_;
  std::size_t count_ = 0;
  Index position_ = 0;  ///< Where in the file the gathered pieces begin and end.
  Index end_ = 0;
  std::byte* out_end_ = nullptr;
};

}  // namespace

struct DirectSource::File {
  explicit File(const std::string& path) : descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor < 0) refuse_unopened(path, {errno, std::generic_category()});
  }
  ~File() { close(descriptor); }
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  int descriptor;
};

DirectSource::DirectSource(FileLayout layout, const ImageInfo& info, const DirectSource* sibling)
    : layout_(std::move(layout)),
      info_(info),
      file_(sibling != nullptr && sibling->layout_.path == layout_.path
                ? sibling->file_
                : std::make_shared<const File>(layout_.path)) {}

template <class Visit>
void DirectSource::for_each_run(const Rect& area, std::byte* out, Index row_bytes, Visit visit) const {
  const Size block = layout_.block;
  const Index blocks_across = ceil_div(info_.size.cols, block.cols);
  const Index bytes = sample_bytes(info_.type);
  for (Index i = area.row / block.rows; i * block.rows < area.end_row(); ++i) {
    for (Index j = area.col / block.cols; j * block.cols < area.end_col(); ++j) {
      const Index col = std::max(area.col, j * block.cols);
      const Index cols = std::min(area.end_col(), (j + 1) * block.cols) - col;
      const Index start =
          layout_.block_starts[i * blocks_across + j] + (col - j * block.cols) * layout_.pixel_bytes;
      const Index end_row = std::min(area.end_row(), (i + 1) * block.rows);
      for (Index row = std::max(area.row, i * block.rows); row < end_row; ++row) {
        visit(start + (row - i * block.rows) * layout_.row_bytes,
              out + (row - area.row) * row_bytes + (col - area.col) * bytes, cols);
      }
    }
  }
}

void DirectSource::read(const Rect& area, void* out, Index row_bytes) const {
  if (layout_.type == gdal_type(info_.type) && layout_.pixel_bytes == sample_bytes(info_.type)) {
    read_in_place(area, static_cast<std::byte*>(out), row_bytes);
  } else {
    read_converting(area, static_cast<std::byte*>(out), row_bytes);
  }
}

void DirectSource::read_in_place(const Rect& area, std::byte* out, Index row_bytes) const {
  ReadBatch batch(file_->descriptor, layout_.path);
  for_each_run(area, out, row_bytes, [&](Index position, std::byte* to, Index samples) {
    batch.add(position, to, samples * layout_.pixel_bytes);
  });
  batch.flush();
  for (Index y = 0; y < area.rows; ++y)
    to_native_order(out + y * row_bytes, layout_.type, layout_.byte_order, area.cols, layout_.pixel_bytes);
}

/// Reads samples that must be widened, or picked from between those of other bands.
void DirectSource::read_converting(const Rect& area, std::byte* out, Index row_bytes) const {
  ReadBatch batch(file_->descriptor, layout_.path);
  std::vector<std::byte> stored(area.cols * layout_.pixel_bytes);
  for_each_run(area, out, row_bytes, [&](Index position, std::byte* to, Index samples) {
    batch.add(position, stored.data(),
              (samples - 1) * layout_.pixel_bytes + GDALGetDataTypeSizeBytes(layout_.type));
    batch.flush();
    to_native_order(stored.data(), layout_.type, layout_.byte_order, samples, layout_.pixel_bytes);
    GDALCopyWords64(stored.data(), layout_.type, static_cast<int>(layout_.pixel_bytes), to,
                    gdal_type(info_.type), static_cast<int>(sample_bytes(info_.type)), samples);
  });
}

}  // namespace subpix::io
