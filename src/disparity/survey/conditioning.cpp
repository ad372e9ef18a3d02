#include "disparity/survey/conditioning.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstring>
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

/// Measures a sample of the pixels that are `gap` apart, from `first` on.
PictureLevels levels_of(const Picture& picture, Index gap, Pixel first = {}) {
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
void mark_usual(const float* row, Index across, Index down, float limit, std::span<std::uint8_t> marks) {
  std::ranges::transform(std::span(row, marks.size()), marks.begin(), [=](const float& own) {
    const float* at = &own;
    return std::min(std::abs(2 * own - at[-across] - at[across]), std::abs(2 * own - at[-down] - at[down])) <=
           limit;
  });
}

/// Returns the median of a lone pixel's neighbours, or NaN if the pixel is not lone.
float mended_value(const float* own, Index gap, Index down, float limit) {
  std::array<float, 8> around{};
  int count = 0;
  for (const Index place : {-down - gap, -down, gap - down, -gap, gap, down - gap, down, down + gap}) {
    around[count] = own[place];
    count += static_cast<int>(!std::isnan(own[place]));
  }
  const auto far = [&](float other) { return std::abs(*own - other) > limit; };
  if (count < 6 ||
      (!std::isnan(*own) && std::count_if(around.begin(), around.begin() + count, far) < count - 1))
    return kNan;
  std::stable_sort(around.begin(), around.begin() + count);
  // One neighbour may be hot too.
  const float low = around[1];
  const float high = around[count - 2];
  return std::max(*own - high, low - *own) <= limit + 2 * (high - low) ? kNan : around[count / 2];
}

/// How far a lone pixel lies from its neighbours of the same colour, which are `gap` away.
float lone_limit(const Picture& picture, Index gap) {
  constexpr float kFarOut = 10;  // In mean differences of neighbours.
  return kFarOut * levels_of(picture, gap).texture;
}

/// The pixels of a picture that are unlike all their neighbours, or alone in being missing.
class LonePixels {
 public:
  LonePixels(Picture& picture, Index gap, float limit) : picture_(picture) {
    const Index down = gap * picture.plane().pitch;
    std::mutex mutex;
    parallel_runs(picture.size().rows, [&](Index first, Index end) {
      std::vector<std::uint8_t> usual(picture.size().cols);
      for (Index row = first; row < end; ++row) {
        mark_usual(picture.row(row), gap, down, limit, usual);
        for (Index col = 0; col < std::ssize(usual); ++col) {
          const void* next = std::memchr(&usual[col], 0, usual.size() - col);
          if (next == nullptr) break;
          col = static_cast<const std::uint8_t*>(next) - usual.data();
          const float* own = picture.row(row) + col;
          const float value = mended_value(own, gap, down, limit);
          if (std::isnan(value)) continue;
          const std::lock_guard lock(mutex);
          changes_.push_back({{row, col}, value, !std::isnan(*own)});
        }
      }
    });
  }

  /// Returns how many in this area are hot or dead, and not missing.
  [[nodiscard]] Index hot(const Rect& area) const {
    return std::ranges::count_if(changes_, [&](const Change& change) {
      return change.hot && contains(area, {change.place.row, change.place.col, 1, 1});
    });
  }

  /// If more than one pixel in a hundred stands out, such dots are the texture.
  [[nodiscard]] bool rare() const { return 100 * hot(whole(picture_.size())) <= picture_.size().area(); }

  void mend(bool hot_too) const {
    for (const Change& change : changes_) {
      if (hot_too || !change.hot) picture_.row(change.place.row)[change.place.col] = change.value;
    }
  }

 private:
  struct Change {
    Pixel place;
    float value;
    bool hot;
  };

  Picture& picture_;
  std::vector<Change> changes_;
};

MosaicLevels sites_of(const Picture& raw) {
  MosaicLevels sites;
  for (Index k = 0; k < 4; ++k) sites[k] = levels_of(raw, 2, {k / 2, k % 2});
  return sites;
}

/// Whatever the pattern, the weights 1, 2 and 1 on each axis mix red, green and blue 1:2:1 at every pixel.
/// The colours get equal contrast first, or each edge would leave a ripple.
Picture mosaic_luminance(const Picture& raw, const MosaicLevels& sites) {
  const Size size = raw.size();
  const auto mirrored = [](Index place, Index length) {
    return std::clamp<Index>(place < 0 ? 1 : place < length ? place : length - 2, 0, length - 1);
  };
  // Rows of gains and middles let the loop below take whole vectors.
  std::vector<float> gains(2 * size.cols);
  std::vector<float> middles(2 * size.cols);
  for (Index k = 0; k < 2 * size.cols; ++k) {
    const PictureLevels& own = sites[k / size.cols * 2 + k % size.cols % 2];
    gains[k] = 1 / (own.texture > 0 ? own.texture : 1);
    middles[k] = own.middle;
  }
  Picture luminance(size);
  parallel_runs(size.rows, [&](Index first, Index end) {
    std::vector<float> padded(size.cols + 2);
    float* sums = &padded[1];
    for (Index row = first; row < end; ++row) {
      std::ranges::fill(padded, 0);
      for (const Index down : {-1, 0, 1}) {
        const Index y = mirrored(row + down, size.rows);
        const float weight = down == 0 ? 2 : 1;
        const float* in = raw.row(y);
        const float* gain = &gains[y % 2 * size.cols];
        const float* middle = &middles[y % 2 * size.cols];
        for (Index x = 0; x < size.cols; ++x) sums[x] += weight * gain[x] * (in[x] - middle[x]);
      }
      for (const Index x : {Index{-1}, size.cols}) sums[x] = sums[mirrored(x, size.cols)];
      float* out = luminance.row(row);
      for (Index x = 0; x < size.cols; ++x) out[x] = sums[x - 1] + 2 * sums[x] + sums[x + 1];
    }
  });
  return luminance;
}

/// Returns patches from all over a shot, one below the other. Each begins on an even row and column.
Picture sample_of(const Shot& shot) {
  constexpr Index kPatches = 32;
  constexpr Index kScatter = 13;  // This shares no factor with the count, so each patch gets its own columns.
  const Size size = shot.bands.front()->info().size;
  const Size patch{std::clamp<Index>(round_down(size.rows, 2), 1, 32), std::min<Index>(size.cols, 256)};
  Picture sample({kPatches * patch.rows, patch.cols});
  parallel_each(kPatches, [&](Index k) {
    const auto place = [](Index number, Index room) { return round_down(number * room / (kPatches - 1), 2); };
    const Picture own = read_luminance(
        shot, {place(k, size.rows - patch.rows), place(k * kScatter % kPatches, size.cols - patch.cols),
               patch.rows, patch.cols});
    for (Index row = 0; row < patch.rows; ++row)
      std::copy_n(own.row(row), patch.cols, sample.row(k * patch.rows + row));
  });
  sample.extend();
  return sample;
}

/// A large image is mended in pieces of this size, which fit a core's cache.
constexpr Size kPiece{128, 1024};

/// Returns the mean difference of neighbours that the pictures are to have.
float wanted_texture(const PictureLevels& levels) {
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

Picture read_luminance(const Shot& shot, const Rect& area) {
  constexpr Index kBandPixels = Index{1} << 16;
  const Index rows = std::min(ceil_div(kBandPixels, area.cols), area.rows);
  Picture picture(area.size());
  const Plane<float> mixed{picture.row(0), picture.plane().pitch, area};
  parallel_runs(ceil_div(area.rows, rows), [&](Index first, Index end) {
    Buffer<std::uint8_t> scratch;
    Buffer<float> colour;
    for (Index band = first; band < end; ++band) {
      const Rect part = overlap({area.row + band * rows, area.col, rows, area.cols}, area);
      if (shot.bands.size() == 1) {
        dsp::cpu::decode_area(*shot.bands[0], part, mixed, {}, scratch);
        continue;
      }
      const Plane<float> own{colour.reserve(rows * mixed.pitch), mixed.pitch, part};
      for (std::size_t k = 0; k < 3; ++k) {
        dsp::cpu::decode_area(*shot.bands[k], part, own, {}, scratch);
        const float share = k == 1 ? 0.5F : 0.25F;
        for (Index row = part.row; row < part.end_row(); ++row) {
          std::transform(own.at(row, part.col), own.at(row, part.end_col()), mixed.at(row, part.col),
                         mixed.at(row, part.col),
                         [share](float value, float sum) { return sum + share * value; });
        }
      }
    }
  });
  return picture;
}

struct MendedLuminance::Piece {
  Rect area;
  Picture picture;
  Index hot = 0;

  [[nodiscard]] const float* at(Index row, Index col) const {
    return picture.row(row - area.row) + col - area.col;
  }
};

MendedLuminance::MendedLuminance(Shot shot)
    : shot_(std::move(shot)), info_{shot_.bands.front()->info().size, SampleType::float32, {}} {
  Picture sample = sample_of(shot_);
  const Index gap = shot_.bayer || looks_like_mosaic(sample) ? 2 : 1;
  limit_ = lone_limit(sample, gap);
  rare_ = LonePixels(sample, gap, limit_).rare();
  if (gap == 2) mosaic_ = sites_of(sample);
}

MendedLuminance::Piece MendedLuminance::piece(const Rect& area, const Rect& counted) const {
  constexpr Index kReach = 3;  // Mending a mosaic reaches two pixels, and mixing its colours one more.
  const Rect wide = overlap(grown(area, kReach, kReach), whole(info_.size));
  Piece own{between(round_down(wide.row, 2), round_down(wide.col, 2), wide.end_row(), wide.end_col()), {}};
  own.picture = read_luminance(shot_, own.area);
  own.picture.extend();
  const LonePixels lone(own.picture, mosaic_ ? 2 : 1, limit_);
  lone.mend(rare_);
  if (rare_) own.hot = lone.hot(moved(counted, -own.area.row, -own.area.col));
  if (mosaic_) own.picture = mosaic_luminance(own.picture, *mosaic_);
  return own;
}

void MendedLuminance::read(const Rect& area, void* out, Index row_bytes) const {
  for (Index top = area.row; top < area.end_row(); top += kPiece.rows) {
    for (Index left = area.col; left < area.end_col(); left += kPiece.cols) {
      const Rect part = overlap({top, left, kPiece.rows, kPiece.cols}, area);
      const Piece own = piece(part, {});
      for (Index row = top; row < part.end_row(); ++row) {
        std::memcpy(
            static_cast<char*>(out) + (row - area.row) * row_bytes + (left - area.col) * sizeof(float),
            own.at(row, left), part.cols * sizeof(float));
      }
    }
  }
}

Picture MendedLuminance::reduced(int factor, SceneSurvey& survey, Watch& watch) const {
  const Rect image = whole(info_.size);
  const Size step{round_up(kPiece.rows, factor), round_up(kPiece.cols, factor)};
  Picture result({ceil_div(image.rows, factor), ceil_div(image.cols, factor)});
  std::atomic<Index> hot = 0;
  parallel_each(ceil_div(image.rows, step.rows), [&](Index band) {
    for (Index left = 0; left < image.cols; left += step.cols) {
      watch.advance(0);
      const Rect part = overlap({band * step.rows, left, step.rows, step.cols}, image);
      // All the halvings together reach less than one reduced pixel beyond the part.
      const Rect wide = overlap(grown(part, factor, factor), image);
      const Piece own = piece(wide, part);
      hot += own.hot;
      Picture small(wide.size());
      for (Index row = 0; row < wide.rows; ++row)
        std::copy_n(own.at(wide.row + row, wide.col), wide.cols, small.row(row));
      small.extend();
      for (int done = 1; done < factor; done *= 2) small = small.halved();
      for (Index row = part.row; row < part.end_row(); row += factor) {
        std::copy_n(small.row((row - wide.row) / factor) + (left - wide.col) / factor,
                    ceil_div(part.cols, factor), result.row(row / factor) + left / factor);
      }
    }
  });
  survey.hot_pixels += hot;
  survey.mosaic = survey.mosaic || (mosaic_ && !shot_.bayer);
  return result;
}

void condition(std::span<Picture> pictures, const std::vector<bool>& mosaics, SceneSurvey& survey) {
  std::vector<SceneSurvey> found(pictures.size());
  std::vector<PictureLevels> levels(pictures.size());
  parallel_each(std::ssize(pictures), [&](Index i) {
    Picture& picture = pictures[i];
    found[i].margin_pixels = hide_margins(picture);
    picture.extend();
    found[i].mosaic = !mosaics[i] && looks_like_mosaic(picture);
    const bool mosaic = mosaics[i] || found[i].mosaic;
    const Index gap = mosaic ? 2 : 1;
    const LonePixels lone(picture, gap, lone_limit(picture, gap));
    if (lone.rare()) found[i].hot_pixels = lone.hot(whole(picture.size()));
    lone.mend(lone.rare());
    if (mosaic) picture = mosaic_luminance(picture, sites_of(picture));
    levels[i] = levels_of(picture, 1);
  });
  const float texture =
      wanted_texture(std::ranges::max(levels, {}, [](const PictureLevels& own) { return own.texture > 0; }));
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
