// The range of each numeric option. Its job checks it, for every caller, and the schema shows it.
#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "core/resources.h"

namespace subpix {

struct OptionRange {
  /// Which of the two ends lies outside the range.
  enum class Open : std::uint8_t { neither, least, most };

  const char* option;
  double least;
  double most = std::numeric_limits<double>::max();
  Open open = Open::neither;

  /// Returns words such as "from 1 to 10" or "above 0".
  [[nodiscard]] std::string words() const;
  /// These throw OptionError unless the value, or each side, is in range. NaN never is.
  void check(double value) const;
  void check(Size size) const;
};

namespace ranges {

// Dense offsets, and what is derived from them.
inline constexpr OptionRange kWindow{"window", 8, 1024};
/// With the largest reach and the largest window, a row of a chip still fits a GPU's shared memory.
inline constexpr OptionRange kSearch{"search", 1, 512};
inline constexpr OptionRange kStep{"step", 1, kMaxImageSide};
inline constexpr OptionRange kCount{"count", 1, kMaxImageSide};
inline constexpr OptionRange kPasses{"passes", 1, 10};
inline constexpr OptionRange kPrefilterWidth{"prefilter-width", 3, 127};
inline constexpr OptionRange kSmoothingWidth{"smoothing-width", 3, kPrefilterWidth.most};
inline constexpr OptionRange kMinSignificance{"min-significance", 0};
inline constexpr OptionRange kMinMargin{"min-margin", 0};
inline constexpr OptionRange kMinPeak{"min-peak", 0, 1};
inline constexpr OptionRange kMinSnr{"min-snr", 0};
inline constexpr OptionRange kMaxSigma{"max-sigma", 0};
inline constexpr OptionRange kConstantRun{"constant-run", 8, 1024};
inline constexpr OptionRange kOutlierThreshold{"outlier-threshold", 0};
inline constexpr OptionRange kStrainReach{"strain-reach", 1, 10};
inline constexpr OptionRange kDegree{"degree", 2, 5};

// Resampling.
inline constexpr OptionRange kSincPhases{"sinc-phases", 2, 1 << 16};
inline constexpr OptionRange kSincBeta{"sinc-beta", 0, 1, OptionRange::Open::least};
inline constexpr OptionRange kSincPedestal{"sinc-pedestal", 0, 1};
inline constexpr OptionRange kBandwidth{"bandwidth", 0, 1, OptionRange::Open::least};
inline constexpr OptionRange kLineRate{.option = "line-rate", .least = 0, .open = OptionRange::Open::least};

// Stitching.
inline constexpr OptionRange kPixelSize{.option = "pixel-size", .least = 0, .open = OptionRange::Open::least};
inline constexpr OptionRange kOverlap{"overlap", 0, 100, OptionRange::Open::most};
inline constexpr OptionRange kSeamSearch{"search", 0, kMaxImageSide};
inline constexpr OptionRange kRepeatability{"repeatability", 0, kMaxImageSide};
inline constexpr OptionRange kBin{"bin", 0, 64};
inline constexpr OptionRange kAlpha{"alpha", 0, 10};

// Disparity and correction.
inline constexpr OptionRange kSurfaceRadius{"surface-radius", 1, 7};
inline constexpr OptionRange kNoiseRatio{.option = "noise", .least = 0, .open = OptionRange::Open::least};

// A simulated pair.
inline constexpr OptionRange kSceneSize{"size", 1, 1'000'000};
inline constexpr OptionRange kCoherence{"coherence", 0, 1};
inline constexpr OptionRange kSceneShift{"shift", -1e6, 1e6};
/// The flow is limited because the part of the scene that one tile shows grows with it.
inline constexpr OptionRange kFlow{"flow", -1000, 1000};
inline constexpr OptionRange kSceneDoppler{"doppler", -100, 100};
inline constexpr OptionRange kSceneDopplerRate{"doppler-rate", -100, 100};

// A simulated scan.
inline constexpr OptionRange kTiles{"tiles", 1, 1000};
inline constexpr OptionRange kTileSize{"size", 1, 100'000};
inline constexpr OptionRange kScanOverlap{"overlap", 0, 99};
inline constexpr OptionRange kJitter{"jitter", 0, 1000};
inline constexpr OptionRange kBacklash{"backlash", -1000, 1000};
inline constexpr OptionRange kAngle{"angle", -45, 45};
inline constexpr OptionRange kShading{"shading", 0, 1};
inline constexpr OptionRange kSensorPattern{"sensor-pattern", 0, 10'000};
inline constexpr OptionRange kScanNoise{"noise", 0, 10'000};
inline constexpr OptionRange kEmpty{"empty", 0, 1};

}  // namespace ranges
}  // namespace subpix
