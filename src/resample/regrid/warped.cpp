#include <tbb/task_arena.h>

#include <vector>

#include "core/normalised.h"
#include "resample/backend.h"
#include "resample/estimates.h"
#include "resample/regrid/sources.h"

namespace subpix::resample {
namespace {

class WarpedImage final : public ImageSource {
 public:
  WarpedImage(const ImageSource& image, const Warp& warp)
      : info_{warp.down->info().size, resampled_type(image.info().type), {}} {
    const auto axis = [&](Index samples, Index length) {
      return Axis{0, 0, 0, 1, static_cast<int>(samples), down_.taps(), static_cast<int>(length)};
    };
    const Size size = image.info().size;
    setup_.secondary = &image;
    setup_.offsets_down = warp.down;
    setup_.offsets_across = warp.across;
    setup_.output = info_.size;
    setup_.type = info_.type;
    setup_.geometry = {Offsets::per_pixel, axis(info_.size.rows, size.rows),
                       axis(info_.size.cols, size.cols)};
    setup_.kernel_down = &down_;
    setup_.kernel_across = &across_;
    tbb::task_arena(1).execute([&] { estimate(Normalised(image).image()); });
    backend_->begin(setup_, 0);
  }

  [[nodiscard]] const ImageInfo& info() const override { return info_; }
  [[nodiscard]] std::optional<Index> rows_at_once() const override {
    return setup_.secondary->rows_at_once();
  }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    // The back end computes an area this small on the calling thread.
    constexpr Size kPart{64, 128};
    const Progress unwatched;
    Watch watch(unwatched, area.area());
    const Target target{static_cast<std::byte*>(out), row_bytes, Memory::host};
    tbb::this_task_arena::isolate([&] {
      for (Index y = 0; y < area.rows; y += kPart.rows) {
        for (Index x = 0; x < area.cols; x += kPart.cols) {
          backend_->compute(0, overlap({area.row + y, area.col + x, kPart.rows, kPart.cols}, area),
                            target.from(y, x, info_.type), watch);
        }
      }
    });
  }

 private:
  /// Finds the carrier and the bandwidth in the data.
  void estimate(const ImageSource& image) {
    if (is_complex(info_.type)) cells_ = map_carriers(image);
    setup_.carriers.cells = cells_.empty() ? nullptr : cells_.data();
    setup_.carriers.cells_across = static_cast<int>(ceil_div(image.info().size.cols, dsp::kCarrierCols));
    setup_.cell_count = std::ssize(cells_);
    const Offset bandwidth = best_bandwidth(image, down_.taps(), [&](Pixel pixel) {
      const auto t = whole_t<double>(down_.taps());
      return setup_.carriers.at<double>(setup_.geometry, {static_cast<int>(pixel.row), t},
                                        {static_cast<int>(pixel.col), t});
    });
    down_ = Kernel({}, bandwidth.down);
    across_ = Kernel({}, bandwidth.across);
  }

  ImageInfo info_;
  Kernel down_;
  Kernel across_;
  std::vector<CarrierCell> cells_;
  Setup setup_{};
  std::unique_ptr<Backend> backend_ = cpu_backend(1);
};

}  // namespace

std::unique_ptr<ImageSource> warped(const ImageSource& image, const Warp& warp) {
  return std::make_unique<WarpedImage>(image, warp);
}

}  // namespace subpix::resample
