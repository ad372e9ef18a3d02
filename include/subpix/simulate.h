// Image pairs whose motion is known exactly, and the error of a field against such a truth.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "subpix/field.h"
#include "subpix/geometry.h"
#include "subpix/image.h"

namespace subpix {

/// What the scene looks like. Both kinds are Gaussian, with zero mean and unit power.
enum class Pattern : std::uint8_t {
  speckle,  ///< A radar image in complex64, with a flat spectrum over 0.8 of each axis.
  texture,  ///< An optical image in float32: noise blurred by a Gaussian of one pixel.
};

/// The enumerator's name.
[[nodiscard]] std::string_view to_string(Pattern pattern);

struct SceneOptions {
  Size size{2048, 2048};
  Pattern pattern = Pattern::speckle;
  /// The correlation between the two images once they are aligned, from 0 to 1.
  double coherence = 0.9;

  /// The motion of the whole scene, in pixels.
  Offset shift{};
  /// The top speed, in pixels, of a glacier that winds down the image with its tributaries. It adds to the
  /// shift. Its shape scales with the image, so a smaller image has sharper shear.
  double flow = 0;

  /// The carrier of speckle at the middle row, in cycles per row. It travels with the scene.
  double doppler = 0;
  /// The carrier's change, in cycles per row per row. Sentinel-1's TOPS chirp is about 0.0072.
  double doppler_rate = 0;

  std::uint64_t seed = 1;
};

/// A pair of any size that takes no memory: pixels are computed as they are read, and depend only on the
/// options, never on the blocks or the threads that read them. Both images sample one continuous,
/// band-limited scene, so the truth holds to better than 0.001 px.
class Scene {
 public:
  /// Throws OptionError if an option is out of range.
  explicit Scene(const SceneOptions& options);
  ~Scene();
  Scene(Scene&&) noexcept;
  Scene& operator=(Scene&&) noexcept;

  /// Each read computes a margin of 24 pixels as well, so blocks of a few hundred rows are the cheapest.
  [[nodiscard]] const ImageSource& reference() const;
  [[nodiscard]] const ImageSource& secondary() const;

  [[nodiscard]] const OffsetSource& truth() const;
  /// The truth at each reference pixel, as float32 images.
  [[nodiscard]] const ImageSource& truth_down() const;
  [[nodiscard]] const ImageSource& truth_across() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// Errors are the measured offset less the truth at the window's centre, in pixels. They are NaN if no window
/// could be compared.
struct Score {
  /// An error longer than this, in pixels, means that the wrong peak was taken.
  static constexpr double kBlunder = 1;

  Index windows = 0;
  /// The number of windows that were measured, not filled, and where the truth is known.
  Index compared = 0;
  Index blunders = 0;  ///< The number of blunders among those compared. They count in every figure.
  Offset bias;         ///< The mean error.
  Offset rms;
  Offset reported_sigma;  ///< The root of the mean variance: near `rms` if the error bars are honest.
  double median = 0;      ///< The median of the errors' lengths.
  double largest = 0;
};

[[nodiscard]] Score score(const Field& field, const OffsetSource& truth);

}  // namespace subpix
