// Two sets of tiles give a median image each. Both hold the fixed pattern, and what is left of the specimen
// in one has nothing to do with the other, so their correlation says where the pattern is worth subtracting.
// Subtracting it everywhere would print a ghost of the sampled tiles on every other.
#include <tbb/parallel_for.h>
#include <tbb/parallel_invoke.h>

#include <algorithm>
#include <array>

#include "dsp/cpu/decode.h"
#include "dsp/cpu/patch.h"
#include "stitch/cpu/kernels.h"
#include "stitch/tiles.h"

namespace subpix::stitch {
namespace {

constexpr Index kMostTiles = 14;
constexpr Index kBlock = 32;  ///< Pixels on a side of the areas that share a level and a gain.

struct Copy {
  std::vector<char> bytes;
  ImageInfo info;
};

std::vector<Copy> read_sample(const Layout& layout, const TileReader& reader, Index memory) {
  constexpr Index kModestBytes = Index{512} << 20;
  std::vector<Index> usual;
  for (Index tile = 0; tile < layout.count(); ++tile) {
    if (layout.size(tile) == layout.usual_size()) usual.push_back(tile);
  }
  const Index affordable =
      (memory > 0 ? memory : kModestBytes) / (layout.usual_size().area() * Index{sizeof(float)});
  std::vector<Copy> copies(std::min({std::ssize(usual), kMostTiles, std::max<Index>(affordable, 2)}));
  tbb::parallel_for(Index{0}, std::ssize(copies), [&](Index k) {
    const auto source = reader(usual[(2 * k + 1) * usual.size() / (2 * copies.size())]);
    const ImageInfo& info = copies[k].info = source->info();
    const Index row_bytes = info.size.cols * sample_bytes(info.type);
    copies[k].bytes.resize(info.size.rows * row_bytes);
    source->read(whole(info.size), copies[k].bytes.data(), row_bytes);
  });
  return copies;
}

/// The median of every second copy, from `first` on. Missing pixels take their left neighbour's value.
std::vector<float> median_image(const std::vector<Copy>& copies, Index first) {
  const Size size = copies[first].info.size;
  const Index count = (std::ssize(copies) - first + 1) / 2;
  std::vector<float> image(size.area());
  tbb::parallel_for(tbb::blocked_range<Index>(0, size.rows), [&](const auto& range) {
    std::vector<float> rows(count * size.cols);
    Buffer<std::uint8_t> scratch;
    for (Index y = range.begin(); y < range.end(); ++y) {
      const Rect row{y, 0, 1, size.cols};
      for (Index k = 0; k < count; ++k) {
        const Copy& copy = copies[first + 2 * k];
        dsp::cpu::decode_area<float>(ImageView(copy.bytes.data(), copy.info), row,
                                     {&rows[k * size.cols], 0, row}, {}, scratch);
      }
      // Odd-even transposition sorts every column at once, with no branch.
      for (Index pass = 0; pass < count; ++pass) {
        for (Index k = pass % 2; k + 1 < count; k += 2) {
          float* __restrict low = &rows[k * size.cols];
          float* __restrict high = low + size.cols;
          for (Index x = 0; x < size.cols; ++x) {
            const float a = low[x];
            const float b = high[x];
            low[x] = lesser(a, b);
            high[x] = greater(b, a);
          }
        }
      }
      float last = 0;
      for (Index x = 0; x < size.cols; ++x) {
        const float value = (rows[(count - 1) / 2 * size.cols + x] + rows[count / 2 * size.cols + x]) / 2;
        if (!std::isnan(value)) last = value;
        image[y * size.cols + x] = last;
      }
    }
  });
  return image;
}

/// Values at the centres of blocks that cover an image, and linear between and beyond them.
class Coarse {
 public:
  explicit Coarse(Size image)
      : image_(image),
        count_{std::max<Index>(image.rows / kBlock, 1), std::max<Index>(image.cols / kBlock, 1)},
        values_(count_.area()) {}

  [[nodiscard]] Size count() const { return count_; }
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

/// The share of the two images' mean that is pattern, by Wiener's rule, where their likeness is beyond
/// chance.
Coarse gains(const std::array<std::vector<float>, 2>& medians, Size size) {
  constexpr double kBeyondChance = 3.5;
  Coarse own(size);
  const Size count = own.count();
  const Index pitch = dsp::cpu::pitch_for(size.cols);
  tbb::parallel_for(tbb::blocked_range<Index>(0, count.rows), [&](const auto& range) {
    std::array<Buffer<float>, 2> bands;
    Buffer<float> scratch;
    for (Index i = range.begin(); i < range.end(); ++i) {
      const Rect rows{own.block(i, 0).row, 0, own.block(i, 0).rows, size.cols};
      for (const int half : {0, 1}) {
        const TileView view{reinterpret_cast<const char*>(medians.at(half).data()),
                            size.cols * Index{sizeof(float)}, size};
        cpu::prepare(view, {rows, whole(size)}, Treatment::band_passed,
                     bands.at(half).reserve(rows.rows * pitch), pitch, scratch);
      }
      for (Index j = 0; j < count.cols; ++j) {
        const Rect block = own.block(i, j);
        const Likeness found = likeness(
            cpu::tally(bands[0].data() + block.col, bands[1].data() + block.col, pitch, block.size()),
            static_cast<double>(block.area()));
        // A thin line or a lone speck has few samples, but near identity is no chance either.
        constexpr double kNearIdentity = 0.9;
        if (found.significance > kBeyondChance || found.ncc > kNearIdentity)
          own.at(i, j) = static_cast<float>(2 * found.ncc / (1 + found.ncc));
      }
    }
  });
  // Widened, so that a feature at the edge of its block still gets the block's gain.
  Coarse wide(size);
  for (Index i = 0; i < count.rows; ++i) {
    for (Index j = 0; j < count.cols; ++j) {
      const Rect near = overlap(grown({i, j, 1, 1}, 1, 1), whole(count));
      for (Index k = 0; k < near.area(); ++k)
        wide.at(i, j) = std::max(wide.at(i, j), own.at(near.row + k / near.cols, near.col + k % near.cols));
    }
  }
  return wide;
}

}  // namespace

std::vector<float> fixed_pattern(const Layout& layout, const TileReader& reader, Index memory) {
  const Size size = layout.usual_size();
  std::array<std::vector<float>, 2> medians;
  {
    const std::vector<Copy> copies = read_sample(layout, reader, memory);
    if (copies.size() < 2) return {};
    tbb::parallel_invoke([&] { medians[0] = median_image(copies, 0); },
                         [&] { medians[1] = median_image(copies, 1); });
  }
  const Coarse gain = gains(medians, size);

  std::vector<float> pattern = std::move(medians[0]);
  const float pedestal = pattern[pattern.size() / 2];
  Coarse level(size);
  tbb::parallel_for(Index{0}, level.count().area(), [&](Index k) {
    const Rect block = level.block(k / level.count().cols, k % level.count().cols);
    double sum = 0;
    for (Index y = block.row; y < block.end_row(); ++y) {
      for (Index i = y * size.cols + block.col; i < y * size.cols + block.end_col(); ++i)
        sum += pattern[i] = ((pattern[i] - pedestal) + (medians[1][i] - pedestal)) / 2;
    }
    level.at(k / level.count().cols, k % level.count().cols) =
        static_cast<float>(sum / static_cast<double>(block.area()));
  });
  tbb::parallel_for(tbb::blocked_range<Index>(0, size.rows), [&](const auto& range) {
    std::vector<float> levels;
    std::vector<float> shares;
    for (Index y = range.begin(); y < range.end(); ++y) {
      level.fill_row(y, levels);
      gain.fill_row(y, shares);
      float* row = &pattern[y * size.cols];
      for (Index x = 0; x < size.cols; ++x)
        row[x] = clamped(shares[x], 0.0F, 1.0F) * (row[x] - levels[x]);
    }
  });
  return pattern;
}

}  // namespace subpix::stitch
