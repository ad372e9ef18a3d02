#include "offsets/steps/sides.h"

#include <algorithm>
#include <cmath>

#include "offsets/steps/centre.h"

namespace subpix::offsets {
namespace {

/// Aliasing and uneven motion leave a side's pixels this far from its shape, in pixels.
constexpr float kUsualTolerance = 0.25F;

/// Motions that differ by less than this many tolerances lead a fit to one result.
constexpr float kDistinct = 3;

/// Even texture that matches almost perfectly shows that its pixels keep closer, and so can reveal a smaller
/// step.
float tolerance_of(const Outcome& donor) {
  constexpr float kLeast = 0.08F;
  constexpr float kPerResidual = 2.5F;  // This is in pixels, for each unit of the root of the misfit.
  if (donor.parts < kEvenTexture) return kUsualTolerance;
  return clamped(kPerResidual * std::sqrt(misfit(donor)), kLeast, kUsualTolerance);
}

}  // namespace

Side side_of(const Outcome& outcome) {
  const Match& match = outcome.match;
  return {{{match.down, match.across}, match.gradient},
          std::copysign(1.0F, match.peak),
          misfit(outcome),
          tolerance_of(outcome)};
}

std::vector<Side> sides_around(const Estimates& estimates, Pixel place) {
  struct Donor {
    Side side;
    float doubt;  ///< The doubt grows with the donor's misfit and with its distance.
  };
  std::vector<Donor> donors;
  each_sound_around(estimates, place, [&](const Estimate& other, Pixel there, Pixel steps) {
    const Outcome& outcome = other.outcome;
    if (misfit(outcome) > kCleanMisfit) return;
    // A shape that is stretched between a few features says nothing of the ground beyond them.
    if (&other != &estimates.at(place) && is_stretched(outcome)) return;
    Side side = side_of(outcome);
    side.motion.at = side.motion.at + change_over(side.motion.gradient, estimates.distance(there, place));
    const Index squared_steps = steps.row * steps.row + steps.col * steps.col;
    donors.push_back({side, side.misfit * static_cast<float>(1 + 2 * squared_steps)});
  });
  std::ranges::stable_sort(donors, {}, &Donor::doubt);

  std::vector<Side> sides;
  for (const Donor& donor : donors) {
    const auto differs = [&](const Side& other) {
      return longer(other.motion.at - donor.side.motion.at) >
             kDistinct * greater(other.tolerance, donor.side.tolerance);
    };
    if (std::ranges::all_of(sides, differs)) sides.push_back(donor.side);
    if (sides.size() == kMostSides) break;
  }
  return sides;
}

void SideFits::add(std::size_t side, const Outcome& found) {
  // Changes of contrast alone can give a window this much more misfit than its neighbours have.
  constexpr float kSlightMisfit = 0.02F;
  constexpr float kLeastParts = 3;  // A side with less texture cannot hold a shape in place.

  if (std::isnan(found.match.down)) return;
  Fit& fit = fits_.at(side);
  fit = {{found.match.down, found.match.across},
         misfit(found),
         found.match.status == Status::measured && found.parts >= kLeastParts,
         found.match.status != Status::ambiguous,
         found.parts >= kEvenTexture,
         misfit(found) <= lesser(kMisfitRatio * sides_[side].misfit + kSlightMisfit, kCleanMisfit)};
  // Two fits of one side differ by rounding, and the device must not decide between them.
  constexpr float kBetter = 1.02F;
  // A side that fits cleanly, and whose parts yet disagree by this much, has slid along its edges.
  constexpr float kWidestVariance = 0.1F * 0.1F;  // square pixels
  const bool firm = greater(found.match.var_down, found.match.var_across) < kWidestVariance;
  if (fit.holds && fit.clean && firm && !(kBetter * fit.misfit >= misfit(best_))) best_ = found;
}

SideVerdict SideFits::verdict(const Estimate& own) const {
  constexpr float kSame = 0.5F;  // pixels
  // On a pattern that repeats, the next period fits worse by at least this factor, if it can be told at all.
  constexpr float kClearlyWorse = 1.5F;

  const auto any = [&](auto accept) { return std::ranges::any_of(fits_, accept); };
  const auto is_contested = [&](dsp::Vector offset, float claimed) {
    return any([&](const Fit& fit) {
      return (fit.centred || fit.whole) && longer(fit.offset - offset) > kDistinct * kUsualTolerance &&
             fit.misfit < kClearlyWorse * claimed;
    });
  };
  const float own_misfit = misfit(own.outcome);
  const bool holds = own.unconfirmed && any([&](const Fit& fit) {
                       return fit.holds && longer(fit.offset - own.offset()) < kSame;
                     });
  const bool outdone =
      any([&](const Fit& fit) { return fit.clean && kMisfitRatio * fit.misfit < own_misfit; });
  if (holds && !outdone && !own.scout && !is_contested(own.offset(), own_misfit))
    return SideVerdict::confirmed;
  if (best_.match.status == Status::measured) {
    return is_contested({best_.match.down, best_.match.across}, misfit(best_)) ? SideVerdict::refuted
                                                                               : SideVerdict::replaced;
  }
  const bool misses_centre =
      any([&](const Fit& fit) { return !fit.centred && longer(fit.offset - own.offset()) < kSame; });
  const SideVerdict open = misses_centre ? SideVerdict::doubted : SideVerdict::undecided;
  if (calm_) return open;
  // A probe follows its strongest texture too, so it can overrule the pixels only where the texture is even.
  return !own.unconfirmed || outdone || own.outcome.parts < kEvenTexture ||
                 is_contested(own.offset(), own_misfit)
             ? SideVerdict::refuted
             : open;
}

}  // namespace subpix::offsets
