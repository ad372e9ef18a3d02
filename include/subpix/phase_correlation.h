// Phase correlation of two whole images. See docs/stitching.md.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "subpix/execution.h"
#include "subpix/image.h"

namespace subpix {

struct PhaseCorrelationOptions {
  int peaks = 2;  ///< The number of peaks to find, from 1 to 64.
  /// Each peak lies at least this far from the higher ones, in pixels and with wrap-around.
  double min_distance = 10;
  /// Readings at which the images overlap by fewer pixels than this on either axis are left out.
  Index min_overlap = 4;
  /// Whether to score the pixels as they are, in place of band-passed ones. Shading then counts as likeness.
  bool raw_scores = false;
  bool double_precision = false;
};

/// One shift that a peak may stand for.
struct Reading {
  /// Where the second image's top-left pixel lies in the first.
  Pixel shift;
  double ncc = 0;  ///< Pearson's correlation over the overlap, or 0 if either side is flat.
  /// How far that stands above chance, in standard deviations, given the overlap's size and texture.
  double significance = 0;
};

struct PhasePeak {
  Pixel at;           ///< The shift, modulo the period.
  double height = 0;  ///< The height of the peak, which is at most 1.
  /// The shifts that the peak may stand for, of which there are up to four.
  std::vector<Reading> readings;
};

struct PhaseCorrelation {
  /// The size of the transform: the images' own, extended by reflection until no prime factor is above 5.
  Size period;
  /// The peaks, highest first. Those equal to within rounding are in order of position, on every device and
  /// run.
  std::vector<PhasePeak> peaks;
  /// The most significant reading, if any correlates.
  std::optional<Reading> best;
};

/// Correlates any number of pairs, and keeps its buffers. It runs one pair at a time; separate correlators
/// may run at once.
class PhaseCorrelator {
 public:
  /// Throws OptionError if an option is out of range or the device does not exist.
  explicit PhaseCorrelator(const PhaseCorrelationOptions& options = {}, const Execution& execution = {});
  ~PhaseCorrelator();
  PhaseCorrelator(PhaseCorrelator&&) noexcept;
  PhaseCorrelator& operator=(PhaseCorrelator&&) noexcept;

  /// The images are real, and may differ in size and sample type.
  [[nodiscard]] PhaseCorrelation run(const ImageSource& first, const ImageSource& second);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace subpix
