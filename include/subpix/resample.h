// Undoes a displacement: out(p) = secondary(p + offset(p)). See docs/resampling.md.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "subpix/bursts/swath.h"
#include "subpix/field.h"
#include "subpix/kernel.h"

namespace subpix {

/// The offset at each output pixel: the shift, plus what the two rasters give if they are set.
struct Warp {
  Offset shift{};
  /// The two rasters are real, and of one size. Where either is missing, so is the output.
  const ImageSource* down = nullptr;
  const ImageSource* across = nullptr;
  /// Sample (i, j) of the rasters belongs to output position first + (i, j) * step. Offsets are bilinear
  /// between samples, and constant beyond the outer ones. By default there must be one for each pixel.
  Point first{};
  Size step{1, 1};
};

/// A field as a warp. Its holes are bridged linearly along their row and their column, and those that lie
/// between no two offsets take the nearest.
class FieldWarp {
 public:
  /// `seams` are the rows of the reference at which a new burst begins, in rising order. No offset is carried
  /// across one, so a burst that has none is missing. Throws InputError if no window has an offset.
  explicit FieldWarp(const Field& field, Offset origin_shift = {}, std::span<const Index> seams = {});
  FieldWarp(const FieldWarp&) = delete;
  FieldWarp& operator=(const FieldWarp&) = delete;

  /// The warp is valid while this object lives.
  [[nodiscard]] const Warp& warp() const { return warp_; }
  [[nodiscard]] Index holes() const { return holes_; }

 private:
  std::vector<float> values_;
  std::unique_ptr<ImageSource> down_;
  std::unique_ptr<ImageSource> across_;
  Warp warp_;
  Index holes_ = 0;
};

/// A phase on the secondary's grid, in radians: the sum of coefficients[i][j] * u^i * v^j, where (u, v) is
/// ((row, col) - origin) / scale. Powers go up to 7.
struct CarrierPolynomial {
  std::vector<std::vector<double>> coefficients;
  Point origin{};
  Offset scale{1, 1};
};

/// Slant range in metres, as near + column * spacing, and the wavelength in metres.
struct RangeAxis {
  double near = 0;
  double spacing = 0;
  double wavelength = 0;
};

/// Adds the phase 4 pi (r2 / wavelength2 - r1 / wavelength1), where r1 is the output pixel's range in the
/// reference and r2 its source's in the secondary.
struct Flattening {
  RangeAxis reference;
  RangeAxis secondary;
};

/// The carrier is the sum of the Doppler centroid, any raster of it, and the polynomials. If none of them is
/// given, it comes from ResampleExtras::swath, or else from the data. Real images have no carrier, and are
/// not flattened.
struct ResampleOptions {
  KernelOptions kernel{};
  /// The share of the sampling rate that the spectrum fills on each axis, for the optimal kernel. By default
  /// it is estimated from the data.
  std::optional<Offset> bandwidth{};

  /// The Doppler centroid in Hz, which with the default line rate is cycles per row.
  std::optional<double> doppler{};
  double line_rate = 1;  ///< The number of rows in a second.
  std::vector<CarrierPolynomial> carriers{};
  std::optional<Flattening> flattening{};
};

struct ResampleExtras {
  /// The Doppler centroid of each pixel of the secondary, in the unit of ResampleOptions::doppler.
  const ImageSource* doppler = nullptr;
  Progress progress{};
  /// A complex image of the same size, in which to find the carrier instead. Bands that are to keep their
  /// relative phase must share one.
  const ImageSource* carrier_from = nullptr;
  /// The secondary's bursts and their valid samples, or its table of centroids. By default any bursts are
  /// found in the data.
  std::shared_ptr<const Swath> swath{};
};

struct ResampleSummary {
  int taps = 0;
  std::optional<Offset> bandwidth;  ///< The bandwidth used, if the kernel is the optimal one.
  /// The carrier at the secondary's centre, if the image is complex.
  std::optional<LocalCarrier<double>> carrier;
  bool carrier_estimated = false;
  bool carrier_annotated = false;      ///< The carrier came from the product's metadata.
  std::shared_ptr<const Swath> swath;  ///< What was given or found, or null if neither.
  Index missing = 0;                   ///< Output pixels that are NaN.

  Device device;  ///< The device used, which is never `automatic`.
  int threads = 0;
  double seconds = 0;  ///< The time of the whole run, start-up included.
};

/// The type of a resampled image. Double precision stays double, and all else becomes single. Complex samples
/// stay complex.
[[nodiscard]] SampleType resampled_type(SampleType input);

/// Resamples any number of images onto one grid. Buffers are allocated by the first run and kept. A plan runs
/// one image at a time; separate plans may run at once.
class ResamplePlan {
 public:
  /// Throws OptionError if an option is out of range or the device does not exist.
  explicit ResamplePlan(Size output, const ResampleOptions& options = {}, const Execution& execution = {});
  ~ResamplePlan();
  ResamplePlan(ResamplePlan&&) noexcept;
  ResamplePlan& operator=(ResamplePlan&&) noexcept;

  /// Finds the carrier and the bandwidth now, for a caller who has yet to learn the warp. If the next run is
  /// of this same source, it uses them, so its samples and the extras must not change meanwhile.
  void prepare(const ImageSource& secondary, const ResampleExtras& extras = {});

  /// Streams samples of resampled_type() to `sink`, so memory does not grow with the scene.
  ResampleSummary run(const ImageSource& secondary, const Warp& warp, ImageSink& sink,
                      const ResampleExtras& extras = {});

  /// Fills an array of resampled_type(), which must not overlap the inputs.
  ResampleSummary run(const ImageSource& secondary, const Warp& warp, const OutputView& out,
                      const ResampleExtras& extras = {});

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace subpix
