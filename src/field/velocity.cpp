#include "subpix/velocity.h"

#include <array>
#include <cmath>

#include "subpix/error.h"

namespace subpix {
namespace {

struct Unit {
  std::string_view name;
  double seconds;
};

const Unit& describe(VelocityUnit unit) {
  static constexpr std::array<Unit, 3> kUnits = {
      {{"m/yr", kSecondsPerYear}, {"m/d", kSecondsPerDay}, {"m/s", 1}}};
  return kUnits.at(static_cast<std::size_t>(unit));
}

}  // namespace

std::string_view to_string(VelocityUnit unit) {
  return describe(unit).name;
}

void validate(const VelocityOptions& options) {
  if (options.interval == 0 || !std::isfinite(options.interval))
    throw OptionError("interval", "must be finite, and not zero");
}

Velocity velocity_of(const Match& match, const GroundScale& scale, const VelocityOptions& options,
                     Offset excess) {
  validate(options);
  const double rate = describe(options.unit).seconds / options.interval;
  // A component of the velocity is a weighted sum of the two offsets.
  const Offset to_east{scale.east_per_row * rate, scale.east_per_col * rate};
  const Offset to_north{scale.north_per_row * rate, scale.north_per_col * rate};
  const auto component = [&](Offset weights) {
    return weights.down * match.down + weights.across * match.across;
  };
  const auto sigma = [&](Offset weights) {
    const double variance =
        weights.down * weights.down * (match.var_down + excess.down * excess.down) +
        weights.across * weights.across * (match.var_across + excess.across * excess.across) +
        2 * weights.down * weights.across * match.covariance;
    // Rounding can take the variance just below zero. NaN must stay NaN.
    return static_cast<float>(std::sqrt(variance < 0 ? 0 : variance));
  };

  const double east = component(to_east);
  const double north = component(to_north);
  const double speed = std::hypot(east, north);
  Velocity velocity{static_cast<float>(east), static_cast<float>(north), static_cast<float>(speed),
                    sigma(to_east), sigma(to_north)};
  // With no direction, the variance is the mean over all directions.
  velocity.sigma_speed = speed == 0 ? std::hypot(velocity.sigma_east, velocity.sigma_north) / std::sqrt(2.0F)
                                    : sigma({(east * to_east.down + north * to_north.down) / speed,
                                             (east * to_east.across + north * to_north.across) / speed});
  return velocity;
}

}  // namespace subpix
