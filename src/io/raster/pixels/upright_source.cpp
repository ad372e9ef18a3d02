// Images that are stored turned or mirrored, and read as they are displayed.
#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "core/samples.h"
#include "io/raster/orientation.h"

namespace subpix::io {
namespace {

class UprightSource final : public ImageSource {
 public:
  UprightSource(std::unique_ptr<ImageSource> stored, Orientation orientation)
      : stored_(std::move(stored)), orientation_(orientation), info_(stored_->info()) {
    if (is_transposed(orientation)) std::swap(info_.size.rows, info_.size.cols);
  }

  [[nodiscard]] const ImageInfo& info() const override { return info_; }
  [[nodiscard]] std::optional<Index> rows_at_once() const override {
    return is_transposed(orientation_) ? std::nullopt : stored_->rows_at_once();
  }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    if (area.empty()) return;
    const auto source = [&](Index y, Index x) {
      return stored_pixel({area.row + y, area.col + x}, info_.size, orientation_);
    };
    const Pixel first = source(0, 0);
    const Pixel last = source(area.rows - 1, area.cols - 1);
    const Rect from{std::min(first.row, last.row), std::min(first.col, last.col),
                    std::abs(last.row - first.row) + 1, std::abs(last.col - first.col) + 1};
    const auto place = [&](Pixel pixel) { return (pixel.row - from.row) * from.cols + pixel.col - from.col; };
    const Index down = place(source(1, 0)) - place(first);
    const Index across = place(source(0, 1)) - place(first);
    with_sample_type(info_.type, [&]<class Sample>(Sample /*type*/) {
      std::vector<Sample> samples(from.area());
      stored_->read(from, samples.data(), from.cols * Index{sizeof(Sample)});
      for (Index y = 0; y < area.rows; ++y) {
        std::byte* const row = static_cast<std::byte*>(out) + y * row_bytes;
        const Index start = place(first) + y * down;
        for (Index x = 0; x < area.cols; ++x)
          std::memcpy(row + x * sizeof(Sample), &samples[start + x * across], sizeof(Sample));
      }
    });
  }

 private:
  std::unique_ptr<ImageSource> stored_;
  Orientation orientation_;
  ImageInfo info_;
};

}  // namespace

Pixel stored_pixel(Pixel pixel, Size displayed, Orientation orientation) {
  using enum Orientation;
  const auto is_among = [orientation](const std::array<Orientation, 4>& some) {
    return std::ranges::count(some, orientation) > 0;
  };
  if (is_among({bottom_right, bottom_left, right_bottom, left_bottom}))
    pixel.row = displayed.rows - 1 - pixel.row;
  if (is_among({top_right, bottom_right, right_top, right_bottom}))
    pixel.col = displayed.cols - 1 - pixel.col;
  return is_transposed(orientation) ? Pixel{pixel.col, pixel.row} : pixel;
}

std::unique_ptr<ImageSource> upright(std::unique_ptr<ImageSource> stored, Orientation orientation) {
  if (orientation == Orientation::top_left) return stored;
  return std::make_unique<UprightSource>(std::move(stored), orientation);
}

}  // namespace subpix::io
