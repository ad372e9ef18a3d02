#include "coregister/spectral_diversity.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "bursts/view.h"
#include "core/rect.h"
#include "dsp/cpu/tile.h"

namespace subpix {
namespace {

// Each interferogram is averaged over boxes of this size first, since the two bursts' speckle is unrelated.
// They are small enough for the fringes of a long baseline.
constexpr Size kLooks{4, 8};

/// Takes aligned rows of the secondary, and keeps their complex coherence with the reference in each box.
class Interferogram final : public ImageSink {
 public:
  /// The first row that is written belongs to row `top` of the reference.
  Interferogram(const ImageSource& reference, const ImageSource* mask, SampleType type, Index top, Index rows)
      : reference_(reference),
        mask_(mask),
        type_(type),
        top_(top),
        cols_(reference.info().size.cols),
        across_(ceil_div(cols_, kLooks.cols)),
        boxes_(ceil_div(rows, kLooks.rows) * across_) {}

  void write(Index first_row, Index rows, const void* samples) override {
    const ImageView aligned(samples, {{rows, cols_}, type_, {}});
    for (Index y = 0; y < rows; ++y) {
      const Rect row{top_ + first_row + y, 0, 1, cols_};
      tbb::this_task_arena::isolate([&] {
        first_.load(reference_, row);
        if (mask_ != nullptr) use_.load(*mask_, row);
      });
      second_.load(aligned, {y, 0, 1, cols_});
      add_row(&boxes_[(first_row + y) / kLooks.rows * across_]);
    }
  }

  [[nodiscard]] std::size_t boxes() const { return boxes_.size(); }

  /// A box with no data has a coherence of zero.
  [[nodiscard]] std::complex<double> coherence(std::size_t k) const {
    const Box& box = boxes_[k];
    const double power = box.first_power * box.second_power;
    return power > 0 ? box.product / std::sqrt(power) : 0.0;
  }

 private:
  struct Box {
    std::complex<double> product;
    double first_power = 0;
    double second_power = 0;
  };

  void add_row(Box* boxes) const {
    for (Index x = 0; x < cols_; ++x) {
      const std::complex<double> a(first_.real().data[x], first_.imag().data[x]);
      const std::complex<double> b(second_.real().data[x], second_.imag().data[x]);
      if (std::isnan(a.real() + b.real()) || (mask_ != nullptr && !(std::abs(use_.real().data[x]) > 0)))
        continue;
      Box& box = boxes[x / kLooks.cols];
      box.product += a * std::conj(b);
      box.first_power += std::norm(a);
      box.second_power += std::norm(b);
    }
  }

  const ImageSource& reference_;
  const ImageSource* mask_;
  SampleType type_;
  Index top_;
  Index cols_;
  Index across_;
  std::vector<Box> boxes_;
  dsp::cpu::Tile first_;
  dsp::cpu::Tile second_;
  dsp::cpu::Tile use_;
};

/// The rows of a burst, counted from its first, from the first that has a valid sample to the last.
Rect valid_rows(const Burst& burst) {
  Rect rows{0, 0, burst.valid.empty() ? burst.rows : 0, 1};
  for (Index y = 0; y < std::ssize(burst.valid); ++y) {
    if (burst.valid[y].end > burst.valid[y].first) rows = hull(rows, {y, 0, 1, 1});
  }
  return rows;
}

/// Sets the overlap's error from the phase between its two interferograms, if that stands out from chance.
void compare_looks(const Interferogram& upper, const Interferogram& lower, double separation,
                   BurstOverlap& overlap) {
  // The sum's power must be this many times what chance gives, which holds its error under 0.15 rad.
  constexpr double kSignificance = 25;
  // Neighbouring boxes share some of their noise, since the samples are correlated.
  constexpr double kSharedNoise = 1.2;

  std::complex<double> sum;
  std::complex<double> squares;
  double power = 0;
  for (std::size_t k = 0; k < upper.boxes(); ++k) {
    const std::complex<double> term = upper.coherence(k) * std::conj(lower.coherence(k));
    sum += term;
    squares += term * term;
    power += std::norm(term);
  }
  if (!(std::norm(sum) > kSignificance * power)) return;
  const double sideways = (power - (squares * std::conj(sum * sum)).real() / std::norm(sum)) / 2;
  const double radians_per_pixel = 2 * std::numbers::pi * separation;
  overlap.misregistration = std::arg(sum) / radians_per_pixel;
  overlap.sigma =
      std::sqrt(kSharedNoise * std::max(sideways, 0.0) / std::norm(sum)) / std::abs(radians_per_pixel);
}

}  // namespace

std::vector<BurstOverlap> measure_overlaps(const OverlapInputs& inputs, std::span<const AlignedBurst> aligned,
                                           const Execution& execution, const Progress& progress) {
  std::vector<BurstOverlap> overlaps;
  if (!inputs.swaths.secondary->annotated || !is_complex(inputs.secondary.info().type)) return overlaps;
  const std::vector<Burst>& all = inputs.swaths.reference->bursts;
  const Size size = inputs.reference.info().size;
  const bursts::BurstView reference(inputs.reference, 0, size.rows, all);
  ResampleOptions options;
  for (std::size_t k = 0; k + 1 < all.size(); ++k) {
    const Burst& upper = all[k];
    const Burst& lower = all[k + 1];
    if (!upper.start || !lower.start || aligned[k].source != AlignedBurst::Source::fitted ||
        aligned[k + 1].source != AlignedBurst::Source::fitted)
      continue;
    const double delay = *lower.start - *upper.start;
    if (!(delay > 0 && delay < static_cast<double>(upper.rows))) continue;
    const Index apart = std::llround(delay);
    const Rect shared = overlap(valid_rows(upper), moved(valid_rows(lower), apart, 0));
    if (shared.rows < kLooks.rows) continue;

    ResamplePlan plan({shared.rows, size.cols}, options, execution);
    const auto look = [&](Index top, Interferogram& out) {
      Warp warp = inputs.warp;
      warp.shift.down += static_cast<double>(top);
      warp.first.row -= static_cast<double>(top);
      options.bandwidth =
          plan.run(inputs.secondary, warp, out, {.progress = progress, .swath = inputs.swaths.secondary})
              .bandwidth;
    };
    const Index tops[]{upper.first_row + shared.row, lower.first_row + shared.row - apart};
    const SampleType type = resampled_type(inputs.secondary.info().type);
    Interferogram first(reference, inputs.mask, type, tops[0], shared.rows);
    Interferogram second(reference, inputs.mask, type, tops[1], shared.rows);
    look(tops[0], first);
    look(tops[1], second);

    const double col = static_cast<double>(size.cols) / 2;
    const double separation = upper.centroid_at({static_cast<double>(tops[0]), col}) -
                              lower.centroid_at({static_cast<double>(tops[1]), col});
    BurstOverlap& own = overlaps.emplace_back(BurstOverlap{static_cast<Index>(k), shared.rows});
    if (std::abs(separation) >= 1) compare_looks(first, second, separation, own);
  }
  return overlaps;
}

}  // namespace subpix
