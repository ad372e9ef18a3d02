#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>
#include <numbers>
#include <vector>

#include "simulate/computed_image.h"
#include "simulate/motion.h"
#include "simulate/random_field.h"
#include "simulate/range.h"
#include "subpix/error.h"
#include "subpix/simulate.h"

namespace subpix::simulate {
namespace {

// The knots of a tile this many pixels wide fit the cache, and its margin costs a third more.
constexpr Index kTile = 256;
constexpr Index kLargestSide = 1'000'000;
constexpr double kLargestShift = 1e6;
// The flow is limited because the part of the scene that one tile shows grows with it.
constexpr double kLargestFlow = 1000;

SceneOptions validated(const SceneOptions& options) {
  require_within("size", options.size, kLargestSide);
  require_within("coherence", options.coherence, 0, 1);
  require_within("shift", options.shift.down, -kLargestShift, kLargestShift);
  require_within("shift", options.shift.across, -kLargestShift, kLargestShift);
  require_within("flow", options.flow, -kLargestFlow, kLargestFlow);
  for (const auto& [name, value] :
       {std::pair{"doppler", options.doppler}, {"doppler-rate", options.doppler_rate}}) {
    require_within(name, value, -100, 100);
    if (value != 0 && options.pattern != Pattern::speckle) {
      throw OptionError(name, "only speckle has a carrier");
    }
  }
  return options;
}

}  // namespace

/// Pixel p shows the scene at p + motion(p). Moving the reference, and not the secondary, makes the motion
/// the offset itself, with no inverse to take.
class SceneImage final : public ComputedImage {
 public:
  SceneImage(const SceneOptions& options, double coherence, Motion motion)
      : ComputedImage(options.size,
                      options.pattern == Pattern::speckle ? SampleType::complex64 : SampleType::float32,
                      {kTile, kTile}),
        options_(options),
        field_(options.pattern, options.seed, coherence),
        motion_(std::move(motion)) {}

 private:
  void read_block(const Rect& tile, char* out, Index row_bytes) const override {
    const std::vector<Point> points = positions(tile);
    const Index channels = is_complex(info().type) ? 2 : 1;
    std::vector<float> samples(tile.area() * channels);
    field_.sample(points, samples.data());
    if (options_.doppler != 0 || options_.doppler_rate != 0) add_carrier(points, samples);
    const Index width = tile.cols * channels;
    for (Index y = 0; y < tile.rows; ++y) {
      std::memcpy(out + y * row_bytes, &samples[y * width], width * sizeof(float));
    }
  }

  [[nodiscard]] std::vector<Point> positions(const Rect& tile) const {
    std::vector<Point> points;
    points.reserve(tile.area());
    std::vector<Offset> offsets(tile.cols);
    for (Index y = tile.row; y < tile.end_row(); ++y) {
      const auto row = static_cast<double>(y);
      motion_.sample({row, static_cast<double>(tile.col)}, 1, offsets);
      for (Index x = 0; x < tile.cols; ++x) {
        points.push_back({row + offsets[x].down, static_cast<double>(tile.col + x) + offsets[x].across});
      }
    }
    return points;
  }

  void add_carrier(std::span<const Point> points, std::span<float> samples) const {
    const double middle = static_cast<double>(options_.size.rows - 1) / 2;
    for (std::size_t i = 0; i < points.size(); ++i) {
      // A chirp reaches thousands of cycles, so only their fraction may be a float.
      const double row = points[i].row - middle;
      const double cycles = row * (options_.doppler + options_.doppler_rate * row / 2);
      const auto phase = static_cast<float>(2 * std::numbers::pi * (cycles - std::floor(cycles)));
      const auto turned = std::complex(samples[2 * i], samples[2 * i + 1]) * std::polar(1.F, phase);
      samples[2 * i] = turned.real();
      samples[2 * i + 1] = turned.imag();
    }
  }

  SceneOptions options_;
  RandomField field_;
  Motion motion_;
};

/// One component of the motion, as an image.
class MotionImage final : public ComputedImage {
 public:
  MotionImage(Size size, Motion motion, double Offset::*axis)
      : ComputedImage(size, SampleType::float32, size), motion_(std::move(motion)), axis_(axis) {}

 private:
  void read_block(const Rect& area, char* out, Index row_bytes) const override {
    std::vector<Offset> offsets(area.cols);
    for (Index y = 0; y < area.rows; ++y) {
      motion_.sample({static_cast<double>(area.row + y), static_cast<double>(area.col)}, 1, offsets);
      auto* row = reinterpret_cast<float*>(out + y * row_bytes);
      for (Index x = 0; x < area.cols; ++x) row[x] = static_cast<float>(offsets[x].*axis_);
    }
  }

  Motion motion_;
  double Offset::*axis_;
};

}  // namespace subpix::simulate

namespace subpix {

std::string_view to_string(Pattern pattern) {
  return pattern == Pattern::speckle ? "speckle" : "texture";
}

struct Scene::Impl {
  explicit Impl(const SceneOptions& options)
      : motion(options.size, options.shift, options.flow),
        reference(options, 1, motion),
        secondary(options, options.coherence, simulate::Motion(options.size, {}, 0)),
        down(options.size, motion, &Offset::down),
        across(options.size, motion, &Offset::across) {}

  simulate::Motion motion;
  simulate::SceneImage reference;
  simulate::SceneImage secondary;
  simulate::MotionImage down;
  simulate::MotionImage across;
};

Scene::Scene(const SceneOptions& options) : impl_(std::make_unique<Impl>(simulate::validated(options))) {}
Scene::~Scene() = default;
Scene::Scene(Scene&&) noexcept = default;
Scene& Scene::operator=(Scene&&) noexcept = default;

const ImageSource& Scene::reference() const {
  return impl_->reference;
}

const ImageSource& Scene::secondary() const {
  return impl_->secondary;
}

const OffsetSource& Scene::truth() const {
  return impl_->motion;
}

const ImageSource& Scene::truth_down() const {
  return impl_->down;
}

const ImageSource& Scene::truth_across() const {
  return impl_->across;
}

}  // namespace subpix
