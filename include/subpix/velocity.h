// Offsets as velocities on the ground. See docs/velocity.md.
#pragma once

#include <cstdint>
#include <string_view>

#include "subpix/field.h"

namespace subpix {

inline constexpr double kSecondsPerDay = 86400;
inline constexpr double kSecondsPerYear = 365.25 * kSecondsPerDay;

enum class VelocityUnit : std::uint8_t { metres_per_year, metres_per_day, metres_per_second };

/// "m/yr", "m/d" or "m/s".
[[nodiscard]] std::string_view to_string(VelocityUnit unit);

struct VelocityOptions {
  /// Seconds from the reference to the secondary; negative if the secondary is the earlier.
  double interval = 0;
  VelocityUnit unit = VelocityUnit::metres_per_year;
};

/// Throws OptionError if the interval is zero or not finite.
void validate(const VelocityOptions& options);

/// Metres on the ground for one pixel of offset, at one place. io::ground_scales() finds them from a map.
struct GroundScale {
  double east_per_row = 0;
  double east_per_col = 0;
  double north_per_row = 0;
  double north_per_col = 0;
};

/// A window's velocity, in the options' unit. It is NaN if the window has no offset. A filled window has a
/// velocity, but no standard errors.
struct Velocity {
  float east = Match::kNone;
  float north = Match::kNone;
  float speed = Match::kNone;
  float sigma_east = Match::kNone;
  float sigma_north = Match::kNone;
  float sigma_speed = Match::kNone;  ///< The standard error along the direction of motion.
};

/// `excess` is a further, independent standard error on each axis, in pixels, such as StableGround's.
[[nodiscard]] Velocity velocity_of(const Match& match, const GroundScale& scale,
                                   const VelocityOptions& options, Offset excess = {});

}  // namespace subpix
