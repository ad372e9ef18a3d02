// Two sets of tiles give a median image each. Both hold the fixed pattern, and what is left of the specimen
// in one has nothing to do with the other, so their correlation says where the pattern is worth subtracting.
// Subtracting it everywhere would print a ghost of the sampled tiles on every other.
#include "stitch/survey/pattern.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "core/median.h"
#include "core/parallel.h"
#include "dsp/cpu/patch.h"
#include "stitch/cpu/kernels.h"

namespace subpix::stitch {
namespace {

constexpr Index kBlock = 32;  ///< The side, in pixels, of the blocks that share a level and a gain.

/// Gives each missing pixel a value from its row, or else from its column. A constant would make an edge that
/// both medians share, and that would pass for a pattern.
void fill_missing(std::vector<float>& image, Size size) {
  const auto any_missing = [&] {
    return std::ranges::any_of(image, [](float value) { return std::isnan(value); });
  };
  const auto fill = [](float* line, Index length, Index stride) {
    for (Index k = 1; k < length; ++k) {
      if (std::isnan(line[k * stride])) line[k * stride] = line[(k - 1) * stride];
    }
    for (Index k = length - 2; k >= 0; --k) {
      if (std::isnan(line[k * stride])) line[k * stride] = line[(k + 1) * stride];
    }
  };
  if (!any_missing()) return;
  for (Index y = 0; y < size.rows; ++y) fill(&image[y * size.cols], size.cols, 1);
  if (!any_missing()) return;
  for (Index x = 0; x < size.cols; ++x) fill(&image[x], size.rows, size.cols);
  if (std::isnan(image.front())) std::ranges::fill(image, 0);
}

/// Returns the pixelwise median of every second copy, from `first` on.
std::vector<float> median_image(const std::vector<TileCopy>& copies, Index first) {
  const Size size = copies[first].info.size;
  const Index count = (std::ssize(copies) - first + 1) / 2;
  std::vector<float> image(size.area());
  parallel_runs(size.rows, [&](Index top, Index end) {
    std::vector<float> rows(count * size.cols);
    for (Index y = top; y < end; ++y) {
      for (Index k = 0; k < count; ++k)
        decode_packed(copies[first + 2 * k].view(), {y, 0, 1, size.cols}, &rows[k * size.cols]);
      // Odd-even transposition sorts every column at once, with no branch.
      for (Index pass = 0; pass < count; ++pass) {
        for (Index k = pass % 2; k + 1 < count; k += 2) {
          float* __restrict low = &rows[k * size.cols];
          float* __restrict high = low + size.cols;
          for (Index x = 0; x < size.cols; ++x) {
            const float a = low[x];
            const float b = high[x];
            low[x] = lesser(a, b);
            high[x] = greater(a, b);
          }
        }
      }
      const float* low = &rows[(count - 1) / 2 * size.cols];
      const float* high = &rows[count / 2 * size.cols];
      float* out = &image[y * size.cols];
      for (Index x = 0; x < size.cols; ++x) out[x] = (low[x] + high[x]) / 2;
    }
  });
  fill_missing(image, size);
  return image;
}

/// A value at the centre of each block of an image. Values between and beyond the centres follow linearly.
class BlockGrid {
 public:
  explicit BlockGrid(Size image)
      : image_(image),
        count_{std::max<Index>(image.rows / kBlock, 1), std::max<Index>(image.cols / kBlock, 1)},
        values_(count_.area()) {}

  [[nodiscard]] Size count() const { return count_; }
  /// The share of the values that are not zero.
  [[nodiscard]] double covered() const {
    return 1 - static_cast<double>(std::ranges::count(values_, 0.0F)) / static_cast<double>(values_.size());
  }
  float& at(Index i, Index j) { return values_[i * count_.cols + j]; }
  [[nodiscard]] Rect block(Index i, Index j) const {
    return between(i * image_.rows / count_.rows, j * image_.cols / count_.cols,
                   (i + 1) * image_.rows / count_.rows, (j + 1) * image_.cols / count_.cols);
  }

  void fill_row(Index y, std::vector<float>& row) const {
    const auto place = [](Index at, Index blocks, Index pixels) {
      return (static_cast<float>(at) + 0.5F) * (static_cast<float>(blocks) / static_cast<float>(pixels)) -
             0.5F;
    };
    const auto between_values = [](const float* values, Index stride, Index count, float at) {
      if (count == 1) return values[0];
      const Index k = std::clamp<Index>(static_cast<Index>(at), 0, count - 2);
      return values[k * stride] +
             (at - static_cast<float>(k)) * (values[(k + 1) * stride] - values[k * stride]);
    };
    std::vector<float> centres(count_.cols);
    for (Index j = 0; j < count_.cols; ++j)
      centres[j] = between_values(&values_[j], count_.cols, count_.rows, place(y, count_.rows, image_.rows));
    row.resize(image_.cols);
    for (Index x = 0; x < image_.cols; ++x)
      row[x] = between_values(centres.data(), 1, count_.cols, place(x, count_.cols, image_.cols));
  }

 private:
  Size image_;
  Size count_;
  std::vector<float> values_;
};

/// A band-passed part of an image, such as one row of blocks.
class BandPassedArea {
 public:
  void fill(const void* pixels, const ImageInfo& info, const Rect& rows) {
    pitch_ = dsp::cpu::pitch_for(rows.cols);
    const TileView view{static_cast<const char*>(pixels), info.size.cols * sample_bytes(info.type), info.size,
                        info.type, no_data_of<double>(info)};
    cpu::prepare(view, {rows, whole(info.size)}, Treatment::band_passed, values_.reserve(rows.rows * pitch_),
                 pitch_, scratch_);
  }

  [[nodiscard]] double at(Index row, Index col) const { return values_.data()[row * pitch_ + col]; }

  [[nodiscard]] Likeness likeness_to(const BandPassedArea& other, const Rect& block) const {
    return likeness(
        cpu::overlap_sums(values_.data() + block.col, other.values_.data() + block.col, pitch_, block.size()),
        static_cast<double>(block.area()));
  }

 private:
  Index pitch_ = 0;
  Buffer<float> values_;
  Buffer<float> scratch_;
};

/// Finds, by Wiener's rule, the share of the two medians' mean that is pattern in each block of row `i`.
void find_gains(const std::vector<TileCopy>& copies, const std::array<std::vector<float>, 2>& medians,
                Index i, BlockGrid& gains) {
  constexpr double kLeastLikeness = 0.5;
  const Size size = copies.front().info.size;
  const Rect rows{gains.block(i, 0).row, 0, gains.block(i, 0).rows, size.cols};
  BandPassedArea first;
  BandPassedArea second;
  first.fill(medians[0].data(), {size, SampleType::float32, {}}, rows);
  second.fill(medians[1].data(), {size, SampleType::float32, {}}, rows);
  std::map<Index, Likeness> alike;
  for (Index j = 0; j < gains.count().cols; ++j) {
    if (const Likeness found = first.likeness_to(second, gains.block(i, j)); found.ncc > kLeastLikeness)
      alike[j] = found;
  }
  if (alike.empty()) return;

  // The medians of a periodic specimen are often alike by chance, but faint beside the tiles. The fewer the
  // tiles, the less faint.
  const double least_share = std::clamp(7 / static_cast<double>(copies.size()), 0.5, 0.8);
  std::map<Index, std::vector<double>> variances;
  for (const TileCopy& copy : copies) {
    first.fill(copy.bytes.data(), copy.info, rows);
    for (const auto& block : alike)
      variances[block.first].push_back(first.likeness_to(first, gains.block(i, block.first)).contrast);
  }
  for (const auto& [j, found] : alike) {
    if (found.ncc * found.contrast > least_share * median(variances[j]))
      gains.at(i, j) = static_cast<float>(2 * found.ncc / (1 + found.ncc));
  }
}

BlockGrid gains(const std::vector<TileCopy>& copies, const std::array<std::vector<float>, 2>& medians) {
  const Size size = copies.front().info.size;
  BlockGrid own(size);
  const Size count = own.count();
  parallel_each(count.rows, [&](Index i) { find_gains(copies, medians, i, own); });
  // Each gain spreads to the blocks around it, so that a feature at the edge of its block still gets all of
  // it.
  BlockGrid wide(size);
  for (Index i = 0; i < count.rows; ++i) {
    for (Index j = 0; j < count.cols; ++j) {
      const Rect near = overlap(grown({i, j, 1, 1}, 1, 1), whole(count));
      for (Index k = 0; k < near.area(); ++k)
        wide.at(i, j) = std::max(wide.at(i, j), own.at(near.row + k / near.cols, near.col + k % near.cols));
    }
  }
  return wide;
}

/// Returns the share of what a pattern leaves of a tile that the pattern's slopes explain. `sums` holds the
/// products of the pattern, its slopes and the tile, in that order.
double share_of_slopes(const Eigen::MatrixXd& sums) {
  // Where the pattern is all that there is to see, what it leaves is only rounding.
  constexpr double kLeastLeft = 1e-3;
  if (!(sums(0, 0) > 0)) return 0;
  const Index last = sums.cols() - 1;
  const Eigen::VectorXd products = sums.col(last).head(last);
  const double by_pattern = products[0] * products[0] / sums(0, 0);
  const double by_all = products.dot(sums.topLeftCorner(last, last).ldlt().solve(products));
  return (by_all - by_pattern) / std::max(sums(last, last) - by_pattern, kLeastLeft * sums(0, 0));
}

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

/// Whether the stripes lie a little differently in each tile, as a grating does that the stage stepped over
/// by nearly whole periods. Their slope then explains much of what they leave of a tile's profile.
bool stripes_move(const std::vector<Profile>& profiles) {
  constexpr double kLeastShare = 0.3;
  const Profile stripes = median_profile(profiles, 0, 1);
  std::vector<double> shares;
  for (const Profile& profile : profiles) {
    Eigen::Matrix3d sums = Eigen::Matrix3d::Zero();
    for (std::size_t k = 1; k + 1 < profile.size(); ++k) {
      const Eigen::Vector3d terms(stripes[k], stripes[k + 1] - stripes[k - 1], profile[k]);
      sums += terms * terms.transpose();
    }
    shares.push_back(share_of_slopes(sums));
  }
  return median(shares) > kLeastShare;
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

/// What each row and each column adds, less the mean of those around it.
struct Stripes {
  std::vector<float> rows;
  std::vector<float> cols;
  bool none = true;  ///< Whether no stripes were found, so that both profiles are all zero.
};

/// Finds the stripes that a sensor adds to all of these tiles. However faint, they run the length of a seam,
/// and so match on bare glass.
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
    if (!are_fixed(profiles.at(axis)) || stripes_move(profiles.at(axis))) continue;
    std::ranges::copy(median_profile(profiles.at(axis), 0, 1), found.begin());
    stripes.none = false;
  }
  return stripes;
}

/// Whether the pattern lies a little differently in each tile. It is then a repeating specimen that the stage
/// stepped over by nearly whole periods, since a sensor's pattern never moves. A displaced pattern differs
/// from the pattern by a multiple of its slopes, so this asks how much of each tile those explain.
bool moves_between_tiles(const std::vector<float>& pattern, const std::vector<TileCopy>& copies) {
  constexpr double kLeastShare = 0.05;  // This is a share of the variance that the pattern itself leaves.
  constexpr Index kSide = 192;
  const Size size = copies.front().info.size;
  const Rect middle = overlap(whole(size), {(size.rows - kSide) / 2, (size.cols - kSide) / 2, kSide, kSide});
  BandPassedArea fixed;
  fixed.fill(pattern.data(), {size, SampleType::float32, {}}, middle);
  std::vector<double> shares(copies.size());
  parallel_each(std::ssize(copies), [&](Index k) {
    BandPassedArea tile;
    tile.fill(copies[k].bytes.data(), copies[k].info, middle);
    Eigen::Matrix4d sums = Eigen::Matrix4d::Zero();
    for (Index y = 1; y + 1 < middle.rows; y += 2) {
      for (Index x = 1; x + 1 < middle.cols; x += 2) {
        const Eigen::Vector4d terms(fixed.at(y, x), fixed.at(y + 1, x) - fixed.at(y - 1, x),
                                    fixed.at(y, x + 1) - fixed.at(y, x - 1), tile.at(y, x));
        sums += terms * terms.transpose();
      }
    }
    shares[k] = share_of_slopes(sums);
  });
  return median(shares) > kLeastShare;
}

}  // namespace

std::vector<float> fixed_pattern(const std::vector<TileCopy>& copies) {
  if (copies.size() < 2) return {};
  const Size size = copies.front().info.size;
  std::array<std::vector<float>, 2> medians;
  parallel_each(2, [&](Index half) { medians[half] = median_image(copies, half); });
  const BlockGrid gain = gains(copies, medians);
  const Stripes stripes = find_stripes(copies);
  if (gain.covered() == 0 && stripes.none) return {};
  // The filter removes gentle shading. But where the sensor is most of what there is to see, even its
  // curvature shows.
  const float shading = gain.covered() > 0.9 ? 1 : 0;

  std::vector<float> pattern = std::move(medians[0]);
  const float pedestal = pattern[pattern.size() / 2];
  BlockGrid level(size);
  parallel_each(level.count().area(), [&](Index k) {
    const Rect block = level.block(k / level.count().cols, k % level.count().cols);
    double sum = 0;
    for (Index y = block.row; y < block.end_row(); ++y) {
      for (Index i = y * size.cols + block.col; i < y * size.cols + block.end_col(); ++i)
        sum += pattern[i] = ((pattern[i] - pedestal) + (medians[1][i] - pedestal)) / 2;
    }
    level.at(k / level.count().cols, k % level.count().cols) =
        static_cast<float>(sum / static_cast<double>(block.area()));
  });
  parallel_runs(size.rows, [&](Index top, Index end) {
    std::vector<float> levels;
    std::vector<float> shares;
    for (Index y = top; y < end; ++y) {
      level.fill_row(y, levels);
      gain.fill_row(y, shares);
      float* row = &pattern[y * size.cols];
      for (Index x = 0; x < size.cols; ++x) {
        const float lines = stripes.rows[y] + stripes.cols[x];
        row[x] = shading * levels[x] + lines + clamped(shares[x], 0.0F, 1.0F) * (row[x] - levels[x] - lines);
      }
    }
  });
  if (moves_between_tiles(pattern, copies)) return {};
  return pattern;
}

}  // namespace subpix::stitch
