// Chooses how frequencies are weighted, from the spectra of patches that are aligned on the ground.
//
// Once a patch is aligned, the real part of its cross-spectrum is what the images share, and the imaginary
// part is all that pulls on the peak: noise, a sensor's pattern, shadows, aliasing. So the error that any
// weighting would leave can be summed directly, and the best is near that of greatest likelihood (Knapp and
// Carter 1976). The weightings tried are those that the prefilters can apply.
#pragma once

#include <array>
#include <span>

#include "offsets/survey/layers.h"

namespace subpix::offsets::survey {

/// Pixels on a side of the part of a patch whose spectra are weighed.
inline constexpr int kWeighedSide = 64;
inline constexpr int kRings = kWeighedSide * 3 / 4;  // out to the spectrum's corners

/// Sums over the bins at one distance from the zero frequency. The aligned cross-spectrum is R + i I, and t
/// is the frequency in radians per pixel.
struct Ring {
  float bins = 0;
  float reference = 0;  ///< Power.
  float secondary = 0;
  float shared = 0;  ///< R.
  float pull = 0;    ///< I squared.
  /// I t and R t t', which put the peak where a weighting would find it.
  dsp::Vector slope{};
  dsp::Symmetric curvature{};
  /// I R t and R R t t', by which the pull changes as the peak moves there.
  dsp::Vector pull_slope{};
  dsp::Symmetric pull_curvature{};
};

struct Rings {
  /// Those off the axes, and then those on them, where stripes lie.
  std::array<std::array<Ring, kRings>, 2> rings{};
  dsp::Vector slope_power{};  ///< See Spectra.
  float pattern = 0;          ///< The power in each bin of a white pattern that draws the peak toward rest.
  float evenness = 1;         ///< See evenness_of().
};

/// `ground` is what is left of the offset, under a pixel. If there is a `white_pattern` at that offset, it is
/// counted as noise even where the ground is at rest too.
[[nodiscard]] Rings aligned_rings(const Spectra& spectra, const Layer& ground,
                                  std::optional<dsp::Vector> white_pattern);

/// For a patch that cannot be aligned as a whole: what it would give if its only noise were white, at the
/// level of its spectrum's corners.
[[nodiscard]] Rings unaligned_rings(const Spectra& spectra);

/// 1 if a patch's detail is spread evenly, and down to 1/16 if it all lies in one of 4 x 4 parts. A window
/// with uneven detail gives the motion of its strongest feature, which may be a cloud or a speck of dust.
[[nodiscard]] float evenness_of(const Pixels& image);

/// The prefilters that weight frequencies.
struct Weighting {
  int smoothing = 0;  ///< The reach of each, or zero.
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
