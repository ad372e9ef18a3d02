#include "io/raster/pixels/complex_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "io/gdal_support.h"
#include "io/raster/pixels/conversion.h"

namespace subpix::io {
namespace {

SampleType complex_type(SampleType part) {
  if (part == SampleType::int16) return SampleType::complex_int16;
  return part == SampleType::float64 ? SampleType::complex128 : SampleType::complex64;
}

class ComplexSource final : public ImageSource {
 public:
  ComplexSource(std::unique_ptr<Raster> real, std::unique_ptr<Raster> imaginary)
      : parts_{std::move(real), std::move(imaginary)}, info_(parts_[0]->info()) {
    info_.type = complex_type(info_.type);
  }

  [[nodiscard]] const ImageInfo& info() const override { return info_; }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    if (area.empty()) return;
    const SampleType stored = parts_[0]->info().type;
    const Index stored_row = area.cols * sample_bytes(stored);
    const Index pixel_bytes = sample_bytes(info_.type);
    const GDALDataType half = GDALGetNonComplexDataType(gdal_type(info_.type));
    const Index most = std::clamp<Index>(kConversionBytes / stored_row, 1, area.rows);
    std::vector<std::byte> buffer(most * stored_row);
    for (Index row = 0; row < area.rows; row += most) {
      const Index rows = std::min(most, area.rows - row);
      for (int part = 0; part < 2; ++part) {
        parts_[part]->read({area.row + row, area.col, rows, area.cols}, buffer.data(), stored_row);
        std::byte* const first = static_cast<std::byte*>(out) + row * row_bytes + part * pixel_bytes / 2;
        for (Index y = 0; y < rows; ++y) {
          GDALCopyWords64(&buffer[y * stored_row], gdal_type(stored), sample_bytes(stored),
                          first + y * row_bytes, half, pixel_bytes, area.cols);
        }
      }
    }
  }

 private:
  std::array<std::unique_ptr<Raster>, 2> parts_;
  ImageInfo info_;
};

}  // namespace

std::unique_ptr<ImageSource> make_complex_source(std::unique_ptr<Raster> real,
                                                 std::unique_ptr<Raster> imaginary) {
  const ImageInfo& a = real->info();
  const ImageInfo& b = imaginary->info();
  if (a.size != b.size || a.type != b.type || is_complex(a.type)) {
    throw InputError(
        fmt::format("{}: is not the imaginary part of {}: both must be real, of one size and type",
                    imaginary->frame().name, real->frame().name));
  }
  return std::make_unique<ComplexSource>(std::move(real), std::move(imaginary));
}

}  // namespace subpix::io
