// Rasters that hold quantities, such as offsets, rather than pictures.
#include <algorithm>
#include <cmath>

#include "io/gdal_support.h"
#include "subpix/io/raster.h"

namespace subpix::io {
namespace {

class Unpacked final : public ImageSource {
 public:
  explicit Unpacked(std::unique_ptr<Raster> raster)
      : raster_(std::move(raster)), info_{raster_->info().size, SampleType::float64, {}} {}

  [[nodiscard]] const ImageInfo& info() const override { return info_; }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    const std::vector<double> stored = read_numbers(*raster_, area);
    const BandLabel& label = raster_->label();
    for (Index y = 0; y < area.rows; ++y) {
      const auto first = stored.begin() + y * area.cols;
      std::transform(first, first + area.cols,
                     reinterpret_cast<double*>(static_cast<std::byte*>(out) + y * row_bytes),
                     [&](double value) { return value * label.scale + label.offset; });
    }
  }

 private:
  std::unique_ptr<Raster> raster_;
  ImageInfo info_;
};

}  // namespace

std::unique_ptr<ImageSource> unpacked(std::unique_ptr<Raster> raster) {
  if (is_complex(raster->info().type))
    throw InputError(raster->frame().name + ": its samples cannot be complex");
  if (raster->label().scale == 1 && raster->label().offset == 0) return raster;
  return std::make_unique<Unpacked>(std::move(raster));
}

std::vector<double> read_numbers(const ImageSource& source, const Rect& area) {
  const ImageInfo& info = source.info();
  const Index bytes = sample_bytes(info.type);
  std::vector<std::byte> stored(area.area() * bytes);
  source.read(area, stored.data(), area.cols * bytes);
  std::vector<double> values(area.area());
  GDALCopyWords64(stored.data(), gdal_type(info.type), bytes, values.data(), GDT_Float64, sizeof(double),
                  area.area());
  std::ranges::replace_if(
      values, [&](double value) { return value == info.no_data || !std::isfinite(value); }, NAN);
  return values;
}

}  // namespace subpix::io
