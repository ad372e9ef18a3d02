#include "io/raster/pixels/masked_tile.h"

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
