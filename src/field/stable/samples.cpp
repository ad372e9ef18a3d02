#include "field/stable/samples.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "core/median.h"

namespace subpix::stable {
namespace {

constexpr Index kMostSamples = 65536;

/// In standard errors. This cut keeps 95% of the efficiency of least squares on normal errors.
constexpr double kBiweightCut = 4.685;

void assign_bands(std::span<Sample> samples, double Point::*axis, int Sample::*band) {
  std::vector<double> places(samples.size());
  std::ranges::transform(samples, places.begin(), [axis](const Sample& one) { return one.at.*axis; });
  std::ranges::sort(places);
  for (Sample& one : samples) {
    const auto before = std::ranges::lower_bound(places, one.at.*axis) - places.begin();
    one.*band = static_cast<int>(before * kBands / std::ssize(places));
  }
}

}  // namespace

std::vector<Sample> samples_of(const Field& field, std::span<const Index> measured,
                               std::span<const Size> merged_windows, float Match::*offset,
                               float Match::*variance) {
  // The seed is fixed, so that a repeated run gives the same surface.
  std::mt19937_64 random(measured.size());
  std::vector<Index> chosen(measured.begin(), measured.end());
  std::ranges::shuffle(chosen, random);
  chosen.resize(std::min(std::ssize(chosen), kMostSamples));
  const double kept = static_cast<double>(chosen.size()) / static_cast<double>(measured.size());

  const Grid& grid = field.grid;
  const auto unshared = [](Index step, Index side) {
    return std::min(1.0, static_cast<double>(step) / static_cast<double>(side));
  };
  std::vector<Sample> samples;
  samples.reserve(chosen.size());
  for (const Index k : chosen) {
    const Match& match = field.matches[k];
    const Size window = match.window < merged_windows.size() ? merged_windows[match.window] : grid.window;
    const double share = unshared(grid.step.rows, window.rows) * unshared(grid.step.cols, window.cols);
    samples.push_back({.at = grid.centre(k / grid.count.cols, k % grid.count.cols),
                       .offset = match.*offset,
                       .variance = std::fmax(match.*variance, kNegligible * kNegligible),
                       // Windows that are picked at random overlap fewer of those that are left.
                       .share = share / (kept + share * (1 - kept))});
  }
  assign_bands(samples, &Point::row, &Sample::band_down);
  assign_bands(samples, &Point::col, &Sample::band_across);
  return samples;
}

double reweigh(std::span<Sample> samples) {
  std::vector<double> unexplained(samples.size());
  std::ranges::transform(samples, unexplained.begin(), [](const Sample& one) {
    return kSigmaPerMad * kSigmaPerMad * one.residual * one.residual - one.variance;
  });
  const double excess = std::max(median(unexplained), 0.0);
  for (Sample& one : samples) {
    const double variance = one.variance + excess;
    const double inside =
        std::max(1 - one.residual * one.residual / (kBiweightCut * kBiweightCut * variance), 0.0);
    one.weight = one.share * inside * inside / variance;
  }
  return excess;
}

}  // namespace subpix::stable
