// Conditions one image's part of a block on the CPU.
#pragma once

#include <vector>

#include "offsets/cpu/cleaner.h"

namespace subpix::offsets::cpu {

/// The planes are computed a carrier cell at a time, as they are asked for: so they are used while still in
/// cache, and the space between sparse or masked windows costs nothing.
class Conditioner {
 public:
  void load(const Input& input, const Footprint& footprint, const HalfSampleFilter& filter);

  /// Makes both planes valid over `area`, which lies within the footprint's.
  void prepare(const Rect& area);

  [[nodiscard]] const Planes& planes() const { return planes_; }
  [[nodiscard]] const Samples& samples() const { return samples_; }
  [[nodiscard]] CarrierGrid carriers() const { return {carriers_.data(), pieces_}; }

 private:
  Size image_;
  HalfSampleFilter filter_{};
  Cleaner cleaner_;
  /// The samples with their gaps bridged. Only the depths of a real image's gaps are still NaN.
  Samples samples_;
  Planes planes_;
  Rect pieces_;  ///< The carrier cells under the planes, those beyond the image included.
  std::vector<dsp::Carrier> carriers_;
  std::vector<bool> ready_;
  Buffer<float> memory_;
  Buffer<float> scratch_;
};

}  // namespace subpix::offsets::cpu
