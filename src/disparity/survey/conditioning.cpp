#include "disparity/survey/conditioning.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <numeric>
#include <utility>

#include "core/median.h"
#include "core/parallel.h"
#include "dsp/cpu/decode.h"

namespace subpix::disparity {
namespace {

using dense::Picture;

constexpr Index kBlock = 16;  // The side of the blocks in which a picture is sampled.

/// Calls use(first) with the corners of up to 20x20 blocks, spread evenly. Each lies on an even row and
/// column.
template <class Use>
void each_block(Size size, Use use) {
  const Size count{std::min<Index>(size.rows / kBlock, 20), std::min<Index>(size.cols / kBlock, 20)};
  for (Index k = 0; k < count.area(); ++k)
    use(Pixel{k / count.cols * size.rows / count.rows / 2 * 2,
              k % count.cols * size.cols / count.cols / 2 * 2});
}

/// Hides the runs of the picture's darkest or brightest value that reach its edge, as rectification leaves
/// them, and the pixels beside them, which interpolation has mixed with them. Returns how many there were.
Index hide_margins(Picture& picture) {
  constexpr Index kLong = 6;  // A margin has at least this many runs side by side.
  const Size size = picture.size();
  const Index pitch = picture.plane().pitch;
  struct Line {
    float* first;
    Index length;
    Index stride;
  };
  std::vector<Line> runs;
  const auto follow = [&](const Line& edge, Index depth, Index inward) {
    std::vector<Index> lengths(edge.length, 1);
    const auto start = [&](Index k) { return edge.first + k * edge.stride; };
    for (Index k = 0; k < edge.length; ++k) {
      while (lengths[k] < depth && start(k)[lengths[k] * inward] == *start(k)) ++lengths[k];
    }
    // A margin's rim is smooth, unlike the runs between the dots of a projector on a black scene.
    const auto in_line = [&](Index k, Index other) {
      return *start(other) == *start(k) && std::abs(lengths[other] - lengths[k]) <= 2;
    };
    for (Index first = 0, end = 0; first < edge.length; first = end) {
      for (end = first + 1; end < edge.length && in_line(end - 1, end);) ++end;
      for (Index k = first; k < end && end - first >= kLong; ++k)
        runs.push_back({start(k), lengths[k], inward});
    }
  };
  follow({picture.row(0), size.cols, 1}, size.rows, pitch);
  follow({picture.row(size.rows - 1), size.cols, 1}, size.rows, -pitch);
  follow({picture.row(0), size.rows, pitch}, size.cols, 1);
  follow({picture.row(0) + size.cols - 1, size.rows, pitch}, size.cols, -1);
  if (runs.empty()) return 0;

  float darkest = kInfinity;
  float brightest = -kInfinity;
  for (Index row = 0; row < size.rows; row += ceil_div(size.rows, 64)) {
    for (const float value : std::span(picture.row(row), size.cols)) {
      darkest = lesser(darkest, value);
      brightest = greater(brightest, value);
    }
  }
  // No light gives exactly 0, even where sharpening has left darker pixels. White is more often a highlight,
  // whose outline can be matched, so it counts only if it surrounds the picture.
  bool surrounded = true;
  for (const Index row : {Index{0}, size.rows - 1})
    surrounded =
        surrounded && picture.row(row)[0] >= brightest && picture.row(row)[size.cols - 1] >= brightest;
  std::erase_if(runs, [&](const Line& run) {
    return !(*run.first <= darkest || *run.first == 0 || (surrounded && *run.first >= brightest));
  });
  Index count = 0;
  for (const Line& run : runs) {
    for (Index k = 0; k < run.length; ++k)
      count += Index{!std::isnan(std::exchange(run.first[k * run.stride], kNan))};
  }
  for (const Line& run : runs) run.first[run.length * run.stride] = kNan;
  return count;
}

/// Whether the four pixels of each 2x2 differ from one another in the same way throughout most blocks.
bool looks_like_mosaic(const Picture& picture) {
  constexpr double kSteady = 0.5;  // Texture gives about 0.1, and a plain colour 1.
  std::array<std::vector<double>, 3> steadiness;
  const Index pitch = picture.plane().pitch;
  each_block(picture.size(), [&](Pixel first) {
    std::array<float, 3> sums{};
    std::array<float, 3> squares{};
    for (Index k = 0; k < kBlock * kBlock / 4; ++k) {
      const float* own = picture.row(first.row + k / (kBlock / 2) * 2) + first.col + k % (kBlock / 2) * 2;
      // Second differences are blind to a gradient.
      const std::array<float, 3> ripples{
          own[-1] - 2 * own[0] + own[1] + own[pitch - 1] - 2 * own[pitch] + own[pitch + 1],
          own[-pitch] - 2 * own[0] + own[pitch] + own[1 - pitch] - 2 * own[1] + own[1 + pitch],
          own[0] - own[1] - own[pitch] + own[pitch + 1]};
      for (int i = 0; i < 3; ++i) {
        sums[i] += ripples[i];
        squares[i] += ripples[i] * ripples[i];
      }
    }
    for (int i = 0; i < 3; ++i) {
      if (squares[i] > 0)
        steadiness[i].push_back(std::abs(sums[i]) / std::sqrt(squares[i] * kBlock * kBlock / 4));
    }
  });
  return std::ranges::any_of(
      steadiness, [](std::vector<double>& own) { return own.size() >= 4 && median(own) > kSteady; });
}

struct Levels {
  float middle = 0;
  float spread = 0;   ///< From the darkest hundredth to the brightest.
  float texture = 0;  ///< The mean difference of neighbours, less the greatest hundredth.
};

/// Measures a sample of the pixels that are `gap` apart, from `first` on.
Levels levels_of(const Picture& picture, Index gap, Pixel first = {}) {
  constexpr Index kSide = 80;
  const Size size = picture.size();
  std::vector<float> values;
  std::vector<float> steps;
  for (Index row = first.row; row < size.rows; row += round_up(ceil_div(size.rows, kSide), gap)) {
    for (Index col = first.col; col + gap < size.cols; col += round_up(ceil_div(size.cols, kSide), gap)) {
      const float* own = picture.row(row) + col;
      if (!std::isfinite(own[gap] - own[0])) continue;
      values.push_back(own[0]);
      steps.push_back(std::abs(own[gap] - own[0]));
    }
  }
  if (values.empty()) return {};
  const Index count = std::ssize(values);
  const auto ranked = [](std::vector<float>& all, Index rank) {
    std::ranges::nth_element(all, all.begin() + rank);
    return all[rank];
  };
  const Index usual = count - count / 100;
  // A picture that is blank but for a small part has only its greatest steps.
  const Index counted = ranked(steps, usual - 1) > 0 ? usual : count;
  const double sum = std::accumulate(steps.begin(), steps.begin() + counted, 0.0);
  return {ranked(values, count / 2), ranked(values, usual - 1) - ranked(values, count / 100),
          static_cast<float>(sum / static_cast<double>(counted))};
}

/// The mean difference of neighbours, in a few rows.
float texture_of(const Picture& picture) {
  const Size size = picture.size();
  float sum = 0;
  float count = 0;
  for (Index row = 0; row < size.rows; row += ceil_div(size.rows, 16)) {
    for (const float* own = picture.row(row); own < picture.row(row) + size.cols - 1; ++own) {
      if (std::isnan(own[1] - own[0])) continue;
      sum += std::abs(own[1] - own[0]);
      ++count;
    }
  }
  return sum / count;
}

/// Marks the pixels of a row that are present, and do not stand out along both axes.
std::vector<std::uint8_t> usual_pixels(const float* row, Index cols, Index across, Index down, float limit) {
  std::vector<std::uint8_t> marks(cols);
  std::ranges::transform(std::span(row, cols), marks.begin(), [=](const float& own) {
    const float* at = &own;
    return std::min(std::abs(2 * own - at[-across] - at[across]), std::abs(2 * own - at[-down] - at[down])) <=
           limit;
  });
  return marks;
}

/// Replaces lone pixels by the median of their neighbours of the same colour, which are `gap` away. Returns
/// how many were hot or dead.
Index mend_lone_pixels(Picture& picture, Index gap) {
  constexpr float kFarOut = 10;  // In mean differences of neighbours.
  constexpr Index kRarest =
      100;  // If more than one pixel in this many stands out, such dots are the texture.
  const Size size = picture.size();
  const float limit = kFarOut * levels_of(picture, gap).texture;
  const Index down = gap * picture.plane().pitch;
  std::vector<std::pair<float*, float>> changes;
  std::mutex mutex;
  parallel_for(size.rows, [&](Index row) {
    const std::vector<std::uint8_t> usual = usual_pixels(picture.row(row), size.cols, gap, down, limit);
    for (float* own = picture.row(row); own < picture.row(row) + size.cols; ++own) {
      if (usual[own - picture.row(row)] != 0) continue;
      std::array<float, 8> around{};
      int count = 0;
      for (const Index place : {-down - gap, -down, gap - down, -gap, gap, down - gap, down, down + gap}) {
        around[count] = own[place];
        count += static_cast<int>(!std::isnan(own[place]));
      }
      const auto far = [&](float other) { return std::abs(*own - other) > limit; };
      if (count < 6 ||
          (!std::isnan(*own) && std::count_if(around.begin(), around.begin() + count, far) < count - 1))
        continue;
      std::stable_sort(around.begin(), around.begin() + count);
      // One neighbour may be hot too.
      const float low = around[1];
      const float high = around[count - 2];
      if (std::max(*own - high, low - *own) <= limit + 2 * (high - low)) continue;
      const std::lock_guard lock(mutex);
      changes.emplace_back(own, around[count / 2]);
    }
  });
  const Index hot =
      std::ranges::count_if(changes, [](const auto& change) { return !std::isnan(*change.first); });
  const bool rare = kRarest * hot <= size.area();
  for (const auto& [pixel, value] : changes) {
    if (rare || std::isnan(*pixel)) *pixel = value;
  }
  return rare ? hot : 0;
}

/// Whatever the pattern, the weights 1, 2 and 1 on each axis mix red, green and blue 1:2:1 at every pixel.
Picture mosaic_luminance(const Picture& raw) {
  const Size size = raw.size();
  // The colours get equal contrast first, or each edge would leave a ripple.
  Levels sites[2][2];
  for (Index k = 0; k < 4; ++k) sites[k / 2][k % 2] = levels_of(raw, 2, {k / 2, k % 2});
  const auto mirrored = [](Index place, Index length) {
    return std::clamp<Index>(place < 0 ? 1 : place < length ? place : length - 2, 0, length - 1);
  };
  Picture luminance(size);
  parallel_runs(size.rows, [&](Index first, Index end) {
    std::vector<float> sums(size.cols);
    for (Index row = first; row < end; ++row) {
      std::ranges::fill(sums, 0);
      for (const Index down : {-1, 0, 1}) {
        const Index y = mirrored(row + down, size.rows);
        for (const Index phase : {0, 1}) {
          const Levels& own = sites[y % 2][phase];
          const float gain = (down == 0 ? 2.0F : 1.0F) / (own.texture > 0 ? own.texture : 1);
          for (Index x = phase; x < size.cols; x += 2) sums[x] += gain * (raw.row(y)[x] - own.middle);
        }
      }
      for (Index x = 0; x < size.cols; ++x)
        luminance.row(row)[x] =
            sums[mirrored(x - 1, size.cols)] + 2 * sums[x] + sums[mirrored(x + 1, size.cols)];
    }
  });
  return luminance;
}

/// Returns the mean difference of neighbours that the pictures are to have.
float wanted_texture(const Levels& levels) {
  // Photographs span about 200 levels, with 3 to 9 between neighbours. The bounds serve pictures that are all
  // noise, and those in which a few things are far brighter than the rest.
  return levels.spread > 0 ? std::clamp(200 * levels.texture / levels.spread, 2.0F, 9.0F) : 2;
}

void rescale(Picture& picture, float middle, float gain) {
  parallel_for(picture.size().rows, [&](Index row) {
    for (float& value : std::span(picture.row(row), picture.size().cols)) value = gain * (value - middle);
  });
  picture.extend();
}

double correlation(std::span<const float> a, std::span<const float> b) {
  const auto dot = [](std::span<const float> u, std::span<const float> v) {
    return static_cast<double>(std::inner_product(u.begin(), u.end(), v.begin(), 0.0F));
  };
  return dot(a, b) / std::sqrt(dot(a, a) * dot(b, b));
}

/// The twists of a block's squares of 2x2 cells. A twist is blind to lines along either axis.
template <Index kCell>
auto twists(const Picture& picture, Pixel first) {
  constexpr Index kCells = kBlock / kCell;
  float cells[kCells][kCells]{};
  for (Index y = 0; y < kBlock; ++y) {
    for (Index x = 0; x < kBlock; ++x)
      cells[y / kCell][x / kCell] += picture.row(first.row + y)[first.col + x];
  }
  std::array<float, (kCells - 1) * (kCells - 1)> all{};
  for (Index y = 0; y + 1 < kCells; ++y) {
    for (Index x = 0; x + 1 < kCells; ++x)
      all[y * (kCells - 1) + x] = cells[y][x] - cells[y][x + 1] - cells[y + 1][x] + cells[y + 1][x + 1];
  }
  return all;
}

}  // namespace

Picture read_luminance(const Shot& shot) {
  constexpr Index kBandPixels = Index{1} << 16;
  const Size size = shot.bands.front()->info().size;
  const Index rows = ceil_div(kBandPixels, size.cols);
  Picture picture(size);
  parallel_runs(ceil_div(size.rows, rows), [&](Index first, Index end) {
    Buffer<std::uint8_t> scratch;
    Buffer<float> colour;
    for (Index band = first; band < end; ++band) {
      const Rect area = overlap({band * rows, 0, rows, size.cols}, whole(size));
      if (shot.bands.size() == 1) {
        dsp::cpu::decode_area(*shot.bands[0], area, picture.plane(), {}, scratch);
        continue;
      }
      const Index pitch = picture.plane().pitch;
      const Plane<float> own{colour.reserve(rows * pitch), pitch, area};
      for (std::size_t k = 0; k < 3; ++k) {
        dsp::cpu::decode_area(*shot.bands[k], area, own, {}, scratch);
        const float share = k == 1 ? 0.5F : 0.25F;
        for (Index row = area.row; row < area.end_row(); ++row) {
          std::transform(own.at(row, 0), own.at(row, size.cols), picture.row(row), picture.row(row),
                         [share](float value, float sum) { return sum + share * value; });
        }
      }
    }
  });
  return picture;
}

void condition(std::span<Picture> pictures, const std::vector<bool>& mosaics, SceneSurvey& survey) {
  std::vector<SceneSurvey> found(pictures.size());
  std::vector<Levels> levels(pictures.size());
  parallel_each(std::ssize(pictures), [&](Index i) {
    Picture& picture = pictures[i];
    found[i].margin_pixels = hide_margins(picture);
    picture.extend();
    found[i].mosaic = !mosaics[i] && looks_like_mosaic(picture);
    const bool mosaic = mosaics[i] || found[i].mosaic;
    found[i].hot_pixels = mend_lone_pixels(picture, mosaic ? 2 : 1);
    if (mosaic) picture = mosaic_luminance(picture);
    levels[i] = levels_of(picture, 1);
  });
  const float texture =
      wanted_texture(std::ranges::max(levels, {}, [](const Levels& own) { return own.texture > 0; }));
  parallel_each(std::ssize(pictures), [&](Index i) {
    rescale(pictures[i], levels[i].middle, levels[i].texture > 0 ? texture / levels[i].texture : 0);
  });
  for (const SceneSurvey& own : found) {
    survey.margin_pixels += own.margin_pixels;
    survey.hot_pixels += own.hot_pixels;
    survey.mosaic = survey.mosaic || own.mosaic;
  }
}

std::vector<Picture> at_half_size(std::span<const Picture> pictures) {
  std::vector<Picture> halves(pictures.size());
  parallel_each(std::ssize(pictures), [&](Index i) { halves[i] = pictures[i].halved(); });
  // A photograph gains contrast between neighbours, but a fine or noisy picture loses most of it.
  if (const float gain = texture_of(pictures.front()) / texture_of(halves.front());
      gain > 1 && gain < kInfinity)
    parallel_each(std::ssize(halves), [&](Index i) { rescale(halves[i], 0, gain); });
  return halves;
}

bool share_fixed_pattern(const Picture& first, const Picture& second) {
  constexpr double kUnlike = 0.3;
  constexpr double kShared = 0.15;  // The median of many blocks stays within a quarter of this by chance.
  constexpr std::size_t kFewest = 20;
  std::vector<double> fine;
  each_block(first.size(), [&](Pixel corner) {
    if (!(correlation(twists<4>(first, corner), twists<4>(second, corner)) < kUnlike)) return;
    if (const double own = correlation(twists<1>(first, corner), twists<1>(second, corner)); !std::isnan(own))
      fine.push_back(own);
  });
  return fine.size() >= kFewest && median(fine) > kShared;
}

}  // namespace subpix::disparity
