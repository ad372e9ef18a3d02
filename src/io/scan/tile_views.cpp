#include "io/scan/tile_views.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>
#include <vector>

#include "core/rect.h"
#include "io/gdal_support.h"
#include "subpix/io/raster.h"

namespace subpix::io {
namespace {

class OrientedTile final : public ImageSource {
 public:
  OrientedTile(std::unique_ptr<ImageSource> stored, int orientation)
      : stored_(std::move(stored)),
        info_(stored_->info()),
        transposed_(orientation >= 5),
        rows_reversed_(orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7),
        cols_reversed_(orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8) {
    if (transposed_) std::swap(info_.size.rows, info_.size.cols);
  }

  [[nodiscard]] const ImageInfo& info() const override { return info_; }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    if (area.empty()) return;
    Rect part = transposed_ ? Rect{area.col, area.row, area.cols, area.rows} : area;
    if (rows_reversed_) part.row = stored_->info().size.rows - part.end_row();
    if (cols_reversed_) part.col = stored_->info().size.cols - part.end_col();
    const Index bytes = sample_bytes(info_.type);
    std::vector<std::byte> samples(part.area() * bytes);
    stored_->read(part, samples.data(), part.cols * bytes);

    const Index first = (rows_reversed_ ? part.area() - part.cols : 0) + (cols_reversed_ ? part.cols - 1 : 0);
    Index down = rows_reversed_ ? -part.cols : part.cols;
    Index across = cols_reversed_ ? -1 : 1;
    if (transposed_) std::swap(down, across);
    for (Index y = 0; y < area.rows; ++y) {
      std::byte* row = static_cast<std::byte*>(out) + y * row_bytes;
      for (Index x = 0; x < area.cols; ++x)
        std::memcpy(row + x * bytes, &samples[(first + y * down + x * across) * bytes], bytes);
    }
  }

 private:
  std::unique_ptr<ImageSource> stored_;
  ImageInfo info_;
  bool transposed_;
  bool rows_reversed_;  ///< These two are of the stored axes.
  bool cols_reversed_;
};

class MaskedTile final : public ImageSource {
 public:
  MaskedTile(std::unique_ptr<ImageSource> source, std::vector<bool> hidden)
      : source_(std::move(source)), info_(source_->info()), hidden_(std::move(hidden)) {
    if (GDALDataTypeIsFloating(gdal_type(info_.type)) == 0) info_.no_data = info_.no_data.value_or(0);
  }

  [[nodiscard]] const ImageInfo& info() const override { return info_; }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    source_->read(area, out, row_bytes);
    const double missing = info_.no_data.value_or(NAN);
    std::byte sample[sizeof(double)];
    GDALCopyWords64(&missing, GDT_Float64, 0, sample, gdal_type(info_.type), 0, 1);
    const Index bytes = sample_bytes(info_.type);
    for (Index y = 0; y < area.rows; ++y) {
      for (Index x = 0; x < area.cols; ++x) {
        if (hidden_[(area.row + y) * info_.size.cols + area.col + x])
          std::memcpy(static_cast<std::byte*>(out) + y * row_bytes + x * bytes, sample, bytes);
      }
    }
  }

 private:
  std::unique_ptr<ImageSource> source_;
  ImageInfo info_;
  std::vector<bool> hidden_;
};

}  // namespace

std::unique_ptr<ImageSource> oriented(std::unique_ptr<ImageSource> stored, int orientation) {
  if (orientation == 1) return stored;
  return std::make_unique<OrientedTile>(std::move(stored), orientation);
}

std::unique_ptr<ImageSource> masked(std::unique_ptr<ImageSource> source, const ImageSource& alpha) {
  constexpr Index kStripRows = 64;
  const Size size = alpha.info().size;
  std::vector<bool> hidden;
  bool any = false;
  for (Index top = 0; top < size.rows; top += kStripRows) {
    for (const double value : read_numbers(alpha, overlap(whole(size), {top, 0, kStripRows, size.cols}))) {
      hidden.push_back(!(value > 0));
      any = any || hidden.back();
    }
  }
  if (!any) return source;
  return std::make_unique<MaskedTile>(std::move(source), std::move(hidden));
}

}  // namespace subpix::io
