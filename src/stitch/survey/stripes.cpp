#include "stitch/survey/stripes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/median.h"
#include "stitch/match/band_pass.h"
#include "stitch/parallel.h"

namespace subpix::stitch {
namespace {

using Profile = std::vector<double>;

/// Returns the profile less its running mean. The window is twice the filter's box, and narrows at the ends
/// so that a slope leaves nothing.
Profile detail_of(const Profile& means) {
  Profile detail(means.size());
  for (Index i = 0; i < std::ssize(means); ++i) {
    const Index reach = std::min({Index{kBoxSide}, i, std::ssize(means) - 1 - i});
    for (Index k = -reach; k <= reach; ++k)
      detail[i] += (means[i] - means[i + k]) / static_cast<double>(2 * reach + 1);
  }
  return detail;
}

/// Returns the detail of the rows' means and of the columns' means. A missing pixel counts as the last one
/// above it that was there.
std::array<Profile, 2> profiles_of(const TileCopy& tile) {
  const Size size = tile.info.size;
  const ImageView view = tile.view();
  Profile rows(size.rows);
  Profile cols(size.cols);
  std::vector<float> row(size.cols);
  std::vector<float> known(size.cols);
  for (Index y = 0; y < size.rows; ++y) {
    decode_packed(view, {y, 0, 1, size.cols}, row.data());
    for (Index x = 0; x < size.cols; ++x) cols[x] += known[x] = std::isnan(row[x]) ? known[x] : row[x];
    rows[y] = std::reduce(known.begin(), known.end(), 0.0) / static_cast<double>(size.cols);
  }
  for (double& sum : cols) sum /= static_cast<double>(size.rows);
  return {detail_of(rows), detail_of(cols)};
}

/// Returns the median of every `stride`th profile, from `first` on.
Profile median_profile(const std::vector<Profile>& profiles, std::size_t first, std::size_t stride) {
  Profile middle(profiles.front().size());
  std::vector<double> values;
  for (std::size_t i = 0; i < middle.size(); ++i) {
    values.clear();
    for (std::size_t k = first; k < profiles.size(); k += stride) values.push_back(profiles[k][i]);
    middle[i] = median(values);
  }
  return middle;
}

/// Whether the tiles show the stripes of those that they are compared with. Lines in the specimen fall on
/// each tile differently.
bool are_fixed(const std::vector<Profile>& profiles) {
  const auto dot = [](const Profile& a, const Profile& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  constexpr double kSame = 0.95;
  const Profile halves[] = {median_profile(profiles, 0, 2), median_profile(profiles, 1, 2)};
  double sum = 0;
  for (std::size_t k = 0; k < profiles.size(); ++k) {
    const Profile& others = halves[1 - k % 2];
    if (const double scale = dot(profiles[k], profiles[k]) * dot(others, others); scale > 0)
      sum += dot(profiles[k], others) / std::sqrt(scale);
  }
  // A grating at random phases gives a mean correlation of 0.7 over the root of the count, give or take.
  const auto count = static_cast<double>(profiles.size());
  if (sum / count > kSame) return true;
  // A grating whose period nearly divides the step gives more. But the lens blurs a grating, and does not
  // blur the readout's stripes.
  const Profile& half = halves[0];
  const bool sharp =
      std::inner_product(half.begin() + 1, half.end(), half.begin(), 0.0) < dot(half, half) / 2;
  return sharp && sum / count > 1.9 / std::sqrt(count);
}

}  // namespace

Stripes find_stripes(std::span<const TileCopy> tiles) {
  std::array profiles{std::vector<Profile>(tiles.size()), std::vector<Profile>(tiles.size())};
  parallel_each(std::ssize(tiles), [&](Index k) {
    auto own = profiles_of(tiles[k]);
    for (const int axis : {0, 1}) profiles.at(axis)[k] = std::move(own.at(axis));
  });
  Stripes stripes;
  for (const int axis : {0, 1}) {
    std::vector<float>& found = axis == 0 ? stripes.rows : stripes.cols;
    found.resize(profiles.at(axis).front().size());
    if (!are_fixed(profiles.at(axis))) continue;
    std::ranges::copy(median_profile(profiles.at(axis), 0, 1), found.begin());
    stripes.none = false;
  }
  return stripes;
}

}  // namespace subpix::stitch
