#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstring>
#include <numbers>
#include <vector>

#include "core/option_ranges.h"
#include "simulate/computed_image.h"
#include "simulate/random_field.h"
#include "subpix/error.h"
#include "subpix/simulate.h"

namespace subpix::simulate {
namespace {

// The knots of a tile this many pixels wide fit the cache, and its margin costs a third more.
constexpr Index kTile = 256;

SceneOptions validated(const SceneOptions& options) {
  ranges::kSceneSize.check(options.size);
  ranges::kCoherence.check(options.coherence);
  ranges::kSceneShift.check(options.shift.down);
  ranges::kSceneShift.check(options.shift.across);
  ranges::kFlow.check(options.flow);
  for (const auto& [range, value] : {std::pair{ranges::kSceneDoppler, options.doppler},
                                     {ranges::kSceneDopplerRate, options.doppler_rate}}) {
    range.check(value);
    if (value != 0 && options.pattern != Pattern::speckle) {
      throw OptionError(range.option, "only speckle has a carrier");
    }
  }
  return options;
}

// The glacier's positions are shares of the image: `y` runs from 0 at the top to 1 at the bottom, and `x`
// likewise from the left. Its constants were chosen by eye.

/// A stream of ice, which starts `aside` from the trunk at the top and has joined it at `confluence`.
struct Stream {
  double aside;
  double confluence;
  double half_width;
  double speed;  ///< The stream's speed, as a share of the trunk's.
};
constexpr std::array<Stream, 4> kStreams = {{
    {0.0, 1.0, 0.095, 1.0},
    {-0.33, 0.55, 0.070, 0.75},
    {0.52, 0.80, 0.078, 0.80},
    {-0.95, 1.00, 0.070, 0.60},
}};

double centre_line(const Stream& stream, double y) {
  const double trunk = 0.47 + 0.085 * std::sin(7.2 * y - 0.2) + 0.04 * y;
  const double to_go = std::max(0.0, 1 - y / stream.confluence);
  return trunk + stream.aside * to_go * std::sqrt(to_go);
}

/// Where a stream crosses one row of the image.
struct Crossing {
  double x;
  double half_width;  ///< The half width along the row, which is larger where the stream runs aslant.
  double speed;
  Offset direction;
};

Crossing cross(const Stream& stream, double y, double aspect) {
  constexpr double kDelta = 0.01;  // This is wide enough to round off the turn at a confluence.
  const double slope = (centre_line(stream, y + kDelta) - centre_line(stream, y - kDelta)) / (2 * kDelta);
  const double length = std::hypot(1.0, slope * aspect);
  return {centre_line(stream, y),
          stream.half_width * (1 + 0.9 * y * y) * std::hypot(1.0, slope),
          stream.speed,
          {1 / length, slope * aspect / length}};
}

/// The velocity, at most 1, where the streams have the given crossings.
Offset velocity(std::span<const Crossing> crossings, double x) {
  double at_rest = 1;
  double total = 0;
  Offset direction;
  for (const Crossing& crossing : crossings) {
    const double n = (x - crossing.x) / crossing.half_width;
    if (std::abs(n) >= 1) continue;
    // The ice is fastest in the middle, and its speed has no kink at the margins.
    const double speed = crossing.speed * (1 - n * n) * (1 - n * n);
    at_rest *= 1 - speed;
    total += speed;
    direction.down += speed * crossing.direction.down;
    direction.across += speed * crossing.direction.across;
  }
  if (total == 0) return {};
  return {direction.down * (1 - at_rest) / total, direction.across * (1 - at_rest) / total};
}

}  // namespace

/// A shift plus a glacier. It keeps no state, so calls may overlap.
class Motion final : public OffsetSource {
 public:
  Motion(Size size, Offset shift, double flow) : size_(size), shift_(shift), flow_(flow) {}

  void sample(Point first, double spacing, std::span<Offset> out) const override {
    std::fill(out.begin(), out.end(), shift_);
    if (flow_ == 0) return;

    const auto rows = static_cast<double>(size_.rows);
    const auto cols = static_cast<double>(size_.cols);
    const double y = std::clamp((first.row + 0.5) / rows, 0.0, 1.0);
    std::array<Crossing, kStreams.size()> crossings{};
    for (std::size_t k = 0; k < kStreams.size(); ++k) crossings[k] = cross(kStreams[k], y, cols / rows);

    const double speed = flow_ * (0.4 + 0.6 * y);  // Ice speeds up toward the front.
    for (std::size_t i = 0; i < out.size(); ++i) {
      const Offset unit = velocity(crossings, (first.col + static_cast<double>(i) * spacing + 0.5) / cols);
      out[i].down += speed * unit.down;
      out[i].across += speed * unit.across;
    }
  }

 private:
  Size size_;
  Offset shift_;
  double flow_;
};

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
