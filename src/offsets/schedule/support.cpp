#include "offsets/schedule/support.h"

#include <array>
#include <cmath>

#include "offsets/refine/deform.h"

namespace subpix::offsets {
namespace {

constexpr int kSide = 2 * kSupportReach + 1;

/// The evidence that makes a window sound. Its unit is a window that shares no pixels, has even texture, and
/// only just passes as measured.
constexpr float kEnough = 2.5F;

/// What a window adds, on the same scale, if it shares no pixels with others.
float evidence(const Estimate& own) {
  constexpr float kJustMeasured = 6;  // standard deviations
  // A match in fewer parts counts for less, since any star matches any other.
  constexpr float kEvenParts = 8;
  constexpr float kAlone = 4 * kEnough;  // This is enough for a window that shares half its rows and columns.
  const float strength = lesser(own.outcome.significance, own.outcome.margin) / kJustMeasured;
  if (own.outcome.parts >= kEvenParts)
    return own.overlap * clamped(strength * strength / 2, clamped(strength, 1.0F, kEnough), kAlone);
  return own.overlap * own.outcome.parts / kEvenParts * clamped(strength, 1.0F, kEnough);
}

bool agree(const Estimate& a, const Estimate& b, dsp::Vector distance) {
  constexpr float kTolerance = 0.75F;    // pixels
  constexpr float kHiddenSlope = 0.02F;  // Neither window need have shown a gradient this small.
  constexpr float kSigmas = 3;

  const Match& first = a.outcome.match;
  const Match& second = b.outcome.match;
  const dsp::Vector change = b.offset() - a.offset();
  const dsp::Vector expected = expected_change(a, b, distance);
  const float sigma =
      std::sqrt(greater(first.var_down + second.var_down, first.var_across + second.var_across));
  const float allowed = kTolerance + kHiddenSlope * longer(distance) + lesser(kSigmas * sigma, 1.0F);
  return longer(change) <= allowed || longer(change - expected) <= allowed + longer(expected) / 2;
}

/// Returns 1 for a window whose offset stands on its own, and less for one that is noisy or rests on a single
/// feature.
float firmness(const Estimate& own) {
  constexpr float kFirmVariance = 0.005F;  // square pixels
  constexpr float kFirmParts = 4;
  const Match& match = own.outcome.match;
  return lesser(kFirmVariance / greater(match.var_down, match.var_across), 1.0F) *
         lesser(own.outcome.parts / kFirmParts, 1.0F);
}

/// Whether a window that is not firm lies close to where its neighbours put it. An error of a pixel is within
/// what joins windows up, and such a window's error bar is itself a guess.
bool is_vouched_for(const Estimates& estimates, Pixel place) {
  constexpr float kTolerance = 0.7F;  // pixels
  constexpr float kOtherGround = 6;
  constexpr int kReach = 2;
  constexpr float kSharers = 4;  // This many windows may share its mistake.

  const Estimate& own = estimates.at(place);
  if (firmness(own) == 1) return true;
  float all = 0;
  float agreeing = 0;
  for (int i = -kReach; i <= kReach; ++i) {
    for (int j = -kReach; j <= kReach; ++j) {
      const Pixel there = estimates.neighbour(place, i, j);
      const Estimate* other = estimates.find(there);
      if (other == nullptr || other == &own || !other->measured()) continue;
      const dsp::Vector change = own.offset() - other->offset();
      const dsp::Vector expected =
          change_over(other->outcome.match.gradient, estimates.distance(there, place));
      // A neighbour that is far off lies on other ground, or else it would not have been joined to anything.
      if (longer(change) > kOtherGround) continue;
      all += firmness(*other);
      if (lesser(longer(change), longer(change - expected) - longer(expected) / 4) <= kTolerance)
        agreeing += firmness(*other);
    }
  }
  return agreeing >= lesser(all / 2, kSharers * greater(firmness(own), 0.5F));
}

}  // namespace

bool is_supported(const Estimates& estimates, Pixel place) {
  const Estimate& own = estimates.at(place);
  if (!own.measured() || !is_vouched_for(estimates, place)) return false;
  const Grid& grid = estimates.grid();
  const Size spacing = estimates.spacing();
  const auto unshared = [](Index distance, Index window) {
    return lesser(static_cast<float>(distance) / static_cast<float>(window), 1.0F);
  };
  const float share = unshared(spacing.rows * grid.step.rows, grid.window.rows) *
                      unshared(spacing.cols * grid.step.cols, grid.window.cols);
  const auto place_of = [&](int cell) {
    return estimates.neighbour(place, cell / kSide - kSupportReach, cell % kSide - kSupportReach);
  };

  constexpr int kCells = kSide * kSide;
  std::array<bool, kCells> joined{};
  std::array<int, kCells> queue{kCells / 2};
  joined[kCells / 2] = true;
  int count = 1;
  float sum = share * evidence(own);
  for (int next = 0; next < count && sum < kEnough; ++next) {
    const int from = queue[next];
    const Rect around = overlap(grown({from / kSide, from % kSide, 1, 1}, 1, 1), {0, 0, kSide, kSide});
    for (Index k = 0; k < around.area() && sum < kEnough; ++k) {
      const auto cell =
          static_cast<int>((around.row + k / around.cols) * kSide + around.col + k % around.cols);
      const Estimate* other = joined[cell] ? nullptr : estimates.find(place_of(cell));
      if (other == nullptr || !other->measured() ||
          !agree(estimates.at(place_of(from)), *other, estimates.distance(place_of(from), place_of(cell)))) {
        continue;
      }
      joined[cell] = true;
      queue[count++] = cell;
      sum += share * evidence(*other);
    }
  }
  if (sum >= kEnough) return true;

  // Where few windows have data, as in a small image or a small island of a mask, most of them must do.
  int tried = 0;
  for (int cell = 0; cell < kCells; ++cell) {
    const Estimate* other = estimates.find(place_of(cell));
    tried +=
        other != nullptr && !other->outcome.blank && other->outcome.match.status != Status::masked ? 1 : 0;
  }
  return 2 * count > tried;
}

}  // namespace subpix::offsets
