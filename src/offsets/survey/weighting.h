// Chooses how frequencies are weighted, from the spectra of patches that are aligned on the ground.
//
// Once a patch is aligned, the real part of its cross-spectrum is what the images share, and the imaginary
// part is all that pulls on the peak: noise, a sensor's pattern, shadows, aliasing. So the error that any
// weighting would leave can be summed directly, and the best is near that of greatest likelihood (Knapp and
// Carter 1976). The weightings tried are those that the prefilters can apply.
#pragma once

#include <array>

#include "offsets/survey/layers.h"

namespace subpix::offsets::survey {

/// The side, in pixels, of the part of a patch whose spectra are weighed.
inline constexpr int kWeighedSide = 64;
inline constexpr int kRings = kWeighedSide * 3 / 4;  // The rings reach the spectrum's corners.

/// Sums over the bins at one distance from the zero frequency. The aligned cross-spectrum is R + i I, and t
/// is the frequency in radians per pixel.
struct Ring {
  float bins = 0;
  float reference = 0;  ///< The reference's power.
  float secondary = 0;
  float shared = 0;  ///< The sum of R.
  float pull = 0;    ///< The sum of I squared.
  /// The sums of I t and R t t', which put the peak where a weighting would find it.
  dsp::Vector slope{};
  dsp::Symmetric curvature{};
  /// The sums of I R t and R R t t', by which the pull changes as the peak moves there.
  dsp::Vector pull_slope{};
  dsp::Symmetric pull_curvature{};
};

struct Rings {
  /// The rings of the bins off the axes, and then of those on them, where stripes lie.
  std::array<std::array<Ring, kRings>, 2> rings{};
  dsp::Vector slope_power{};  ///< See Spectra.
  float pattern = 0;          ///< The power in each bin of a white pattern that draws the peak toward rest.
  float evenness = 1;         ///< See evenness_of().
};

/// The rings of a patch that is aligned. `ground` is what is left of the offset, under a pixel. If there is a
/// `white_pattern` at that offset, it is counted as noise even where the ground is at rest too.
[[nodiscard]] Rings aligned_rings(const Spectra& spectra, const Layer& ground,
                                  std::optional<dsp::Vector> white_pattern);

/// The rings that a patch which cannot be aligned as a whole would give if its only noise were white, at the
/// level of its spectrum's corners.
[[nodiscard]] Rings unaligned_rings(const Spectra& spectra);

/// Returns 1 if a patch's detail is spread evenly, and down to 1/16 if it all lies in one of 4 x 4 parts. A
/// window with uneven detail gives the motion of its strongest feature, which may be a cloud or a speck of
/// dust.
[[nodiscard]] float evenness_of(const Pixels& image);

/// The prefilters that weight frequencies.
struct Weighting {
  int smoothing = 0;  ///< The reach of each filter in pixels, or zero if it is not used.
  int highpass = 0;
  bool destripe = false;
};

/// The share of the power that a weighting passes, laid out as the rings are.
using Response = std::array<std::array<float, kRings>, 2>;

[[nodiscard]] Response response_of(const Weighting& weighting);

/// The logarithm of the error that a window would have, raised where its peak would be hard to find or to
/// trust. Only differences between costs mean anything.
[[nodiscard]] float cost_of(const Rings& rings, const Response& response, Size window);

}  // namespace subpix::offsets::survey
