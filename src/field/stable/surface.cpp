#include "field/stable/surface.h"

#include <optional>
#include <utility>

namespace subpix::stable {
namespace {

/// A platform's wobble makes one family, and its detectors make another.
constexpr std::size_t kMostFamilies = 2;
/// The terms are fitted in turn, each to what the others leave, this many times.
constexpr int kBackfits = 4;

/// These are shares of the field, across the stripes, over which the stable ground must reach. Over less than
/// half, the stripes themselves may be what looks like a plane.
constexpr double kMoreThanACorner = 0.25;
constexpr double kClearOfATilt = 0.5;

void add_profile(std::vector<Sample>& samples, const Profile& profile, double sign) {
  for (Sample& one : samples) one.residual += sign * profile.at(one.at);
}

}  // namespace

Surface::Surface(std::vector<Sample> samples, const Grid& grid, const Domain& domain, bool shift_only)
    : domain_(domain) {
  for (Sample& one : samples) one.residual = one.offset;
  // This first trend serves to find the outliers.
  const Degrees degrees{.most = shift_only ? 0 : 2};
  trend_ = remove_trend(samples, domain, degrees, nullptr);
  if (shift_only) return;
  evidence_ = weigh(samples, &Sample::offset);
  if (trend_.terms != kShift) trend_ = trend_again(samples, degrees);

  // Stripes are supple enough to follow a glacier that the mask took for rock, so they never see the windows
  // that the trend rejected.
  std::erase_if(samples, [](const Sample& one) { return one.weight == 0; });
  while (stripes_.size() < kMostFamilies) {
    std::optional<Profile> found =
        find_stripes(samples, grid, domain_, stripes_, !trend_.confined, kMoreThanACorner);
    if (!found && stripes_.empty()) found = stripes_on_a_plane(samples, grid);
    if (!found) break;
    add_profile(samples, stripes_.emplace_back(std::move(*found)), -1);
    refit(samples, grid);
    // The weights are sound only now that the stripes are out.
    evidence_ = weigh(samples, &Sample::offset);
    for (int round = 1; round < kBackfits; ++round) refit(samples, grid);
  }
  widen_errors(samples);
}

Evidence Surface::weigh(std::span<const Sample> samples, double Sample::*value) const {
  const double angle = stripes_.empty() ? domain_.angle() : stripes_.front().knots.angle();
  return {cells_of(samples, value, domain_, {angle}), domain_};
}

void Surface::widen_errors(std::span<const Sample> samples) {
  const TermPairs correlated =
      (stripes_.empty() ? *evidence_ : weigh(samples, &Sample::residual)).covariance(trend_.terms, domain_);
  if (domain_.mean_variance(correlated) > domain_.mean_variance(trend_.covariance))
    trend_.covariance = correlated;
  // A trend that is likelier than this one, but was too risky to take, is part of the error.
  for (const TermSet other : kTrends) {
    if ((other & ~trend_.terms) == 0 || (other & ~trend_.possible) != 0) continue;
    const double probability = evidence_->probability(other);
    if (probability <= evidence_->probability(trend_.terms)) continue;
    const Terms missed = evidence_->coefficients(other) - evidence_->coefficients(trend_.terms);
    trend_.covariance += probability * missed * missed.transpose();
  }
}

std::optional<Profile> Surface::stripes_on_a_plane(std::vector<Sample>& samples, const Grid& grid) {
  std::vector<Sample> tilted = samples;
  const Trend plane = trend_again(tilted, {.least = 1});
  if (plane.terms == kShift) return std::nullopt;
  std::optional<Profile> found = find_stripes(tilted, grid, domain_, {}, !trend_.confined, kClearOfATilt);
  if (found) {
    samples = std::move(tilted);
    trend_ = plane;
  }
  return found;
}

Trend Surface::trend_again(std::vector<Sample>& samples, Degrees degrees) const {
  for (Sample& one : samples) one.residual += trend_.coefficients.dot(domain_.terms(one.at));
  return remove_trend(samples, domain_, degrees, &*evidence_);
}

void Surface::refit(std::vector<Sample>& samples, const Grid& grid) {
  trend_ = trend_again(samples, {});
  for (Profile& profile : stripes_) {
    add_profile(samples, profile, 1);
    profile = fit_stripes(samples, grid, profile.knots.angle());
    add_profile(samples, profile, -1);
  }
}

double Surface::at(Point place) const {
  double sum = trend_.coefficients.dot(domain_.terms(place));
  for (const Profile& profile : stripes_) sum += profile.at(place);
  return sum;
}

double Surface::variance_at(Point place) const {
  const Terms terms = domain_.terms(place);
  double sum = terms.dot(trend_.covariance * terms);
  for (const Profile& profile : stripes_) sum += profile.variance_at(place);
  return sum;
}

}  // namespace subpix::stable
