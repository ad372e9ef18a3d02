// What lies on a simulated slide.
#pragma once

#include <cstdint>
#include <vector>

#include "simulate/blurred_noise.h"

namespace subpix::simulate {

/// Colonies of textured cells on an even background. Only slow layers are squared or multiplied, so the whole
/// stays band-limited.
class Specimen {
 public:
  /// The share `empty` of the plane is bare, in patches about `patch_size` pixels wide.
  Specimen(std::uint64_t key, double empty, Index patch_size);

  /// Returns the block's brightness in counts, as packed rows.
  [[nodiscard]] std::vector<float> light(const Block& block) const;

 private:
  void clear_empty_parts(const Block& block, std::vector<float>& tissue) const;

  BlurredNoise detail_;
  BlurredNoise grains_;
  BlurredNoise cells_;
  BlurredNoise haze_;
  Index colony_spacing_;
  BlurredNoise colonies_;
  bool has_empty_parts_;
  float shore_;  ///< Where `colonies_` is lower, the slide is bare.
};

}  // namespace subpix::simulate
