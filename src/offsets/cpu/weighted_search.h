// The surface of a window that has gaps, from six correlations. See weighted.h.
#pragma once

#include <optional>

#include "dsp/cpu/correlate.h"
#include "offsets/search/weighted.h"

namespace subpix::offsets::cpu {

class WeightedSearch {
 public:
  /// Fills `surface` for every lag at which `pattern` fits `chip`, if the coverage is searchable.
  [[nodiscard]] Coverage correlate(const Plane<float>& patterns, const Rect& pattern,
                                   const Plane<float>& chips, const Rect& chip, float* surface);

 private:
  /// An area's weights, its values about their mean, and their squares. All are zero where it is missing.
  struct Powers {
    dsp::cpu::Patch weights;
    dsp::cpu::Patch values;
    dsp::cpu::Patch squares;
  };

  void resize_for(Size pattern, Size chip);
  /// Completes the powers from their values.
  void fill_powers(const Plane<float>& plane, const Rect& area, float mean, Powers& out);

  Size pattern_size_;
  Size chip_size_;
  std::optional<dsp::cpu::FftCorrelator> fft_;
  Powers pattern_;
  Powers chip_;
  Buffer<float> sums_;
  Buffer<float> scratch_;
};

}  // namespace subpix::offsets::cpu
