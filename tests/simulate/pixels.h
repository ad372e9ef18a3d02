// Reads and interpolates simulated images without the library's help.
#pragma once

#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <vector>

#include "subpix/image.h"

namespace subpix {

using Value = std::complex<double>;
constexpr double kPi = std::numbers::pi;

/// A whole image in double precision.
class Pixels {
 public:
  explicit Pixels(const ImageSource& source)
      : size(source.info().size),
        channels_(is_complex(source.info().type) ? 2 : 1),
        samples_(size.area() * channels_) {
    const Rect all{0, 0, size.rows, size.cols};
    const Index row_bytes = size.cols * sample_bytes(source.info().type);
    if (source.info().type == SampleType::uint16) {
      std::vector<std::uint16_t> counts(size.area());
      source.read(all, counts.data(), row_bytes);
      samples_.assign(counts.begin(), counts.end());
    } else {
      source.read(all, samples_.data(), row_bytes);
    }
  }

  Value operator()(Index row, Index col) const {
    const float* sample = &samples_[(row * size.cols + col) * channels_];
    return {sample[0], channels_ == 2 ? sample[1] : 0};
  }

  /// Interpolates by a long windowed sinc, which shares nothing with the simulator's filters.
  [[nodiscard]] Value interpolated(Point point) const {
    const auto down = weights(point.row);
    const auto across = weights(point.col);
    const Pixel first{static_cast<Index>(point.row) - kRadius + 1,
                      static_cast<Index>(point.col) - kRadius + 1};
    Value sum;
    for (Index y = 0; y < 2 * kRadius; ++y) {
      for (Index x = 0; x < 2 * kRadius; ++x)
        sum += down[y] * across[x] * (*this)(first.row + y, first.col + x);
    }
    return sum;
  }

  static constexpr Index kRadius = 32;
  Size size;

 private:
  static std::array<double, 2 * kRadius> weights(double position) {
    std::array<double, 2 * kRadius> result{};
    for (Index k = 0; k < 2 * kRadius; ++k) {
      const double x = kPi * (position - std::floor(position) + static_cast<double>(kRadius - 1 - k));
      const double blackman = 0.42 + 0.5 * std::cos(x / kRadius) + 0.08 * std::cos(2 * x / kRadius);
      result[k] = (x == 0 ? 1 : std::sin(x) / x) * blackman;
    }
    return result;
  }

  Index channels_;
  std::vector<float> samples_;
};

}  // namespace subpix
