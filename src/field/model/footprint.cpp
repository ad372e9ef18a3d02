#include "field/model/footprint.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace subpix::models {
namespace {

// A star on the border of two windows is in both, so independent ones are this share of a window apart.
constexpr double kFeatureShare = 0.25;

}  // namespace

Footprints::Footprints(const Field& field, std::span<const Size> sizes) : field_(&field) {
  for (const Size size : sizes) sizes_.emplace_back(size.rows, size.cols);
  if (sizes_.empty()) sizes_.emplace_back(field.grid.window.rows, field.grid.window.cols);
  for (const Match& match : field.matches) {
    if (sizes_.size() <= match.window) sizes_.resize(match.window + 1, Vector(2 * sizes_.front()));
  }
  std::vector<Index> counts(sizes_.size());
  for (const Match& match : field.matches) counts[match.window] += match.status == Status::measured ? 1 : 0;
  const Index measured = std::reduce(counts.begin(), counts.end());
  usual_ = sizes_.front();
  for (const Vector& size : sizes_) {
    Index as_large = 0;
    for (std::size_t k = 0; k < sizes_.size(); ++k)
      as_large += sizes_[k].prod() >= size.prod() ? counts[k] : 0;
    if (4 * as_large > measured) usual_ = usual_.cwiseMax(size);
  }
}

bool Footprints::near(Index a, Index b, double gap) const {
  const Grid& grid = field_->grid;
  const Vector apart(std::abs(a / grid.count.cols - b / grid.count.cols) * grid.step.rows,
                     std::abs(a % grid.count.cols - b % grid.count.cols) * grid.step.cols);
  return (apart.array() < ((size(a) + size(b)) / 2 + gap * nominal()).array()).all();
}

Index Footprints::independent(std::span<const Index> windows, Index most) const {
  const Grid& grid = field_->grid;
  double reach = 0;
  for (const Vector& size : sizes_) reach = std::max(reach, size[0] + kFeatureShare * nominal()[0]);
  std::vector<Index> chosen;
  std::size_t first = 0;  // Those chosen before this one lie too far up to matter.
  for (const Index window : windows) {
    if (std::ssize(chosen) >= most) break;
    while (first < chosen.size() &&
           (window / grid.count.cols - chosen[first] / grid.count.cols) * grid.step.rows >= reach)
      ++first;
    const auto shares = [&](Index other) { return near(window, other, kFeatureShare); };
    if (std::ranges::none_of(std::span(chosen).subspan(first), shares)) chosen.push_back(window);
  }
  return std::ssize(chosen);
}

}  // namespace subpix::models
