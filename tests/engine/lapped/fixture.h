// Pictures with known shifts and blurs.
#pragma once

#include <algorithm>
#include <chrono>
#include <complex>
#include <functional>
#include <numbers>
#include <numeric>
#include <random>
#include <thread>

#include "core/portable.h"
#include "engine/backends.h"
#include "subpix/lapped.h"
#include "support/images.h"

namespace subpix::test {

inline constexpr double kPi = std::numbers::pi;
inline constexpr Bayer kPatterns[] = {Bayer::rggb, Bayer::grbg, Bayer::gbrg, Bayer::bggr};

using Brightness = std::function<double(double row, double col)>;

inline Image<float> draw(Size size, const Brightness& brightness) {
  Image<float> image(size);
  image.edit(image.all(), [&](float& pixel, Index row, Index col) {
    pixel = static_cast<float>(brightness(static_cast<double>(row), static_cast<double>(col)));
  });
  return image;
}

/// An image of independent values from 0 to 1.
inline Image<float> random_image(Size size, unsigned seed = 1) {
  std::mt19937 random(seed);
  return draw(
      size, [&](double /*row*/, double /*col*/) { return std::uniform_real_distribution<double>()(random); });
}

/// A sum of plane waves of up to `limit` radians a pixel, with a mean of 0 and a deviation of 1. Any shift of
/// it is exact.
inline Brightness waves(unsigned seed = 1, double limit = 2) {
  constexpr int kCount = 50;
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> share;
  std::vector<std::array<double, 3>> all(kCount);
  for (auto& wave : all) {
    // Compilers evaluate a call's arguments in different orders, so each draw has a statement of its own.
    const double angle = 2 * kPi * share(random);
    const std::complex<double> frequency = std::polar(limit * share(random), angle);
    wave = {frequency.real(), frequency.imag(), 2 * kPi * share(random)};
  }
  return [all](double row, double col) {
    double sum = 0;
    for (const auto& wave : all) sum += std::cos(wave[0] * row + wave[1] * col + wave[2]);
    return sum * std::sqrt(2.0 / kCount);
  };
}

inline void add_noise(Image<float>& image, float sigma, unsigned seed) {
  std::mt19937 random(seed);
  for (float& pixel : image.pixels) pixel += sigma * std::normal_distribution<float>()(random);
}

inline double rms_difference(const Image<float>& a, const Image<float>& b, const Rect& area) {
  double squares = 0;
  for (Index row = area.row; row < area.end_row(); ++row) {
    for (Index col = area.col; col < area.end_col(); ++col) squares += std::pow(a(row, col) - b(row, col), 2);
  }
  return std::sqrt(squares / static_cast<double>(area.area()));
}

inline int colour_at(Bayer pattern, Index row, Index col) {
  return static_cast<int>(std::string_view("RGB").find(to_string(pattern)[2 * (row & 1) + (col & 1)]));
}

/// A source whose reads outlast the pause between two reports of progress, so that the job's next check makes
/// one.
class SlowSource final : public ImageSource {
 public:
  explicit SlowSource(const ImageSource& source) : source_(source) {}

  [[nodiscard]] const ImageInfo& info() const override { return source_.info(); }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    std::this_thread::sleep_for(std::chrono::milliseconds(110));
    source_.read(area, out, row_bytes);
  }

 private:
  const ImageSource& source_;
};

/// Bands that own their pixels.
struct Picture {
  explicit Picture(std::vector<Image<float>> own) : images(std::move(own)) {
    for (const Image<float>& image : images) views.push_back(image.view());
  }
  explicit Picture(const Image<float>& image) : Picture(std::vector{image}) {}
  Picture(Picture&&) = default;

  [[nodiscard]] std::vector<const ImageSource*> bands() const {
    std::vector<const ImageSource*> all;
    all.reserve(views.size());
    for (const ImageView& view : views) all.push_back(&view);
    return all;
  }

  [[nodiscard]] Picture mosaic(Bayer pattern) const {
    Image<float> raw = images[0];
    raw.edit(raw.all(), [&](float& pixel, Index row, Index col) {
      pixel = images[colour_at(pattern, row, col)](row, col);
    });
    return Picture(raw);
  }

  std::vector<Image<float>> images;
  std::vector<ImageView> views;
};

/// Collects what a job writes.
class Bands {
 public:
  Bands(Size size, std::size_t count) : bands_(count, Band(size)) {}

  [[nodiscard]] std::vector<ImageSink*> sinks() {
    std::vector<ImageSink*> all;
    all.reserve(bands_.size());
    for (Band& band : bands_) all.push_back(&band);
    return all;
  }
  [[nodiscard]] const Image<float>& operator[](std::size_t band) const {
    EXPECT_EQ(bands_[band].written, bands_[band].image.size.rows);
    return bands_[band].image;
  }

 private:
  struct Band final : ImageSink {
    explicit Band(Size size) : image(size) {}
    void write(Index first_row, Index rows, const void* samples) override {
      ASSERT_EQ(first_row, written);
      ASSERT_LE(written += rows, image.size.rows);
      std::copy_n(static_cast<const float*>(samples), rows * image.size.cols, &image(first_row, 0));
    }
    Image<float> image;
    Index written = 0;
  };
  std::vector<Band> bands_;
};

/// A Gaussian point-spread function of 15x15 taps.
inline Image<float> gaussian(double sigma, Offset centre = {}) {
  Image<float> taps = draw({kPsfSide, kPsfSide}, [&](double row, double col) {
    return std::exp(-(std::pow(row - 7 - centre.down, 2) + std::pow(col - 7 - centre.across, 2)) /
                    (2 * sigma * sigma));
  });
  const float sum = std::accumulate(taps.pixels.begin(), taps.pixels.end(), 0.0F);
  for (float& tap : taps.pixels) tap /= sum;
  return taps;
}

inline Image<float> convolved(const Image<float>& image, const Image<float>& taps) {
  Image<float> out(image.size);
  out.edit(out.all(), [&](float& pixel, Index row, Index col) {
    double sum = 0;
    for (Index v = 0; v < kPsfSide; ++v) {
      for (Index u = 0; u < kPsfSide; ++u)
        sum += taps(v, u) * image(std::clamp<Index>(row + 7 - v, 0, image.size.rows - 1),
                                  std::clamp<Index>(col + 7 - u, 0, image.size.cols - 1));
    }
    pixel = static_cast<float>(sum);
  });
  return out;
}

}  // namespace subpix::test
