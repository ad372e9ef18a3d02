#include "subpix/phase_correlation.h"

#include <fmt/format.h>

#include "dsp/fft.h"
#include "stitch/layout.h"
#include "stitch/session.h"

namespace subpix {
namespace {

PhaseCorrelationOptions validated(const PhaseCorrelationOptions& options) {
  constexpr int kMostPeaks = 64;
  if (options.peaks < 1 || options.peaks > kMostPeaks)
    throw OptionError("peaks", fmt::format("{} is not from 1 to {}", options.peaks, kMostPeaks));
  if (!(options.min_distance >= 1 && options.min_distance <= kMaxTileSide))
    throw OptionError("min-distance",
                      fmt::format("{} is not from 1 to {} pixels", options.min_distance, kMaxTileSide));
  if (options.min_overlap < 1)
    throw OptionError("min-overlap", fmt::format("{} is less than a pixel", options.min_overlap));
  return options;
}

stitch::Task describe(const ImageInfo& first, const ImageInfo& second,
                      const PhaseCorrelationOptions& options) {
  stitch::check_tile_size("the first image", first.size);
  stitch::check_tile_size("the second image", second.size);
  if (is_complex(first.type) || is_complex(second.type))
    throw InputError("phase correlation takes real images, not complex ones");
  stitch::Task task{.first_area = whole(first.size),
                    .second_area = whole(second.size),
                    .period = {dsp::smooth_length(std::max(first.size.rows, second.size.rows)),
                               dsp::smooth_length(std::max(first.size.cols, second.size.cols))},
                    .peaks = options.peaks,
                    .min_distance = static_cast<float>(options.min_distance)};
  // Peaks are sought over the whole period, and each has the readings on either side of zero.
  task.lags = between(1 - task.period.rows, 1 - task.period.cols, task.period.rows, task.period.cols);
  return task;
}

PhaseCorrelation interpret(const stitch::Task& task, const stitch::PhaseSums& sums,
                           const PhaseCorrelationOptions& options) {
  PhaseCorrelation result{task.period, {}, {}};
  for (int k = 0; k < task.peaks && sums.peaks[k].height > -kInfinity; ++k) {
    PhasePeak& peak = result.peaks.emplace_back(
        PhasePeak{{sums.peaks[k].down, sums.peaks[k].across}, sums.peaks[k].height, {}});
    for (int index = k * stitch::kReadingsPerPeak; index < (k + 1) * stitch::kReadingsPerPeak; ++index) {
      Pixel shift;
      if (!task.reading(sums.peaks.data(), index, shift)) continue;
      const Rect shared = task.shared(shift);
      if (std::min(shared.rows, shared.cols) < options.min_overlap) continue;
      const stitch::Likeness likeness =
          stitch::likeness(sums.overlaps[index], static_cast<double>(shared.area()));
      peak.readings.push_back({shift, likeness.ncc, likeness.significance});
      // Like the peaks, readings that differ only by rounding stay in order.
      constexpr double kTie = 1.001;
      if (likeness.significance > (result.best ? kTie * result.best->significance : 0))
        result.best = peak.readings.back();
    }
  }
  return result;
}

}  // namespace

class PhaseCorrelator::Impl {
 public:
  PhaseCorrelationOptions options;
  stitch::Session session;
};

PhaseCorrelator::PhaseCorrelator(const PhaseCorrelationOptions& options, const Execution& execution)
    : impl_(std::make_unique<Impl>(Impl{validated(options), stitch::Session(execution)})) {}
PhaseCorrelator::~PhaseCorrelator() = default;
PhaseCorrelator::PhaseCorrelator(PhaseCorrelator&&) noexcept = default;
PhaseCorrelator& PhaseCorrelator::operator=(PhaseCorrelator&&) noexcept = default;

PhaseCorrelation PhaseCorrelator::run(const ImageSource& first, const ImageSource& second) {
  const PhaseCorrelationOptions& options = impl_->options;
  constexpr double kSeconds = 2e-8;  // An EPYC core takes this long for each pixel.
  stitch::Task task = describe(first.info(), second.info(), options);
  impl_->session.choose(kSeconds * static_cast<double>(task.period.area()), {&first, &second});
  stitch::PhaseSums sums;
  impl_->session.run([&](stitch::Backend& backend) {
    backend.begin(2, 0, {});
    task.first = backend.load(0, first);
    task.second = backend.load(1, second);
    sums =
        backend.correlate(task, options.raw_scores ? stitch::Treatment::raw : stitch::Treatment::band_passed,
                          options.double_precision);
  });
  return interpret(task, sums, options);
}

}  // namespace subpix
