#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>
#include <vector>

#include "core/rect.h"
#include "core/samples.h"
#include "dsp/cpu/decode.h"
#include "dsp/kernels.h"
#include "resample/regrid/sources.h"

namespace subpix::resample {
namespace {

/// The result keeps this many samples to a coarse pixel, so its spectrum fills 77% of the band, which eight
/// taps interpolate well.
constexpr double kSamplesPerCell = 1.3;
/// The filter reaches this many coarse pixels to each side.
constexpr double kLobes = 4;

/// The weights of one output sample, and the input sample that the first belongs to.
struct FilterTaps {
  Index first;
  std::vector<double> weights;

  [[nodiscard]] Index end() const { return first + std::ssize(weights); }
};

/// Returns a sinc under a Hann window, cut off at the coarse grid's sampling limit, for each of `count`
/// samples.
std::vector<FilterTaps> filter_taps(Index first, Index count, double cell, double spacing) {
  std::vector<FilterTaps> all;
  all.reserve(count);
  for (Index k = first; k < first + count; ++k) {
    const double centre = static_cast<double>(k) * spacing;
    if (cell <= 1 || (spacing == 1 && k > first)) {
      all.push_back(all.empty() ? FilterTaps{k, {1}} : FilterTaps{all.back().first + 1, all.back().weights});
      continue;
    }
    FilterTaps& taps = all.emplace_back(FilterTaps{std::llround(std::floor(centre - kLobes * cell)) + 1, {}});
    while (static_cast<double>(taps.end()) < centre + kLobes * cell) {
      const double cells = (static_cast<double>(taps.end()) - centre) / cell;
      taps.weights.push_back(dsp::sinc(cells) * (1 + std::cos(std::numbers::pi * cells / kLobes)));
    }
    const double sum = std::accumulate(taps.weights.begin(), taps.weights.end(), 0.0);
    for (double& weight : taps.weights) weight /= sum;
  }
  return all;
}

class LowPassed final : public ImageSource {
 public:
  LowPassed(const ImageSource& image, Offset cell)
      : image_(image), cell_(cell), spacing_(low_pass_spacing(cell)) {
    const Size size = image.info().size;
    info_ = {{static_cast<Index>(static_cast<double>(size.rows - 1) / spacing_.down) + 1,
              static_cast<Index>(static_cast<double>(size.cols - 1) / spacing_.across) + 1},
             resampled_type(image.info().type),
             {}};
  }

  [[nodiscard]] const ImageInfo& info() const override { return info_; }
  [[nodiscard]] std::optional<Index> rows_at_once() const override {
    const std::optional<Index> rows = image_.rows_at_once();
    if (!rows) return rows;
    return std::max<Index>(std::llround(static_cast<double>(*rows) / spacing_.down - 2 * kLobes), 1);
  }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    // A tile's sums stay in the cache.
    constexpr Index kRows = 96;
    constexpr double kInputCols = 1024;
    const Index cols = std::max<Index>(std::llround(kInputCols / spacing_.across), 16);
    for (Index y = 0; y < area.rows; y += kRows) {
      for (Index x = 0; x < area.cols; x += cols) {
        const Rect tile = overlap({area.row + y, area.col + x, kRows, cols}, area);
        std::byte* const corner = static_cast<std::byte*>(out) + y * row_bytes + x * sample_bytes(info_.type);
        is_double(info_.type) ? filter<double>(tile, corner, row_bytes)
                              : filter<float>(tile, corner, row_bytes);
      }
    }
  }

 private:
  template <class Real>
  void filter(const Rect& tile, std::byte* out, Index row_bytes) const {
    constexpr Index kRowsPerRead = 64;
    const Size size = image_.info().size;
    const auto down = filter_taps(tile.row, tile.rows, cell_.down, spacing_.down);
    const auto across = filter_taps(tile.col, tile.cols, cell_.across, spacing_.across);
    const Rect input =
        overlap(between(down.front().first, across.front().first, down.back().end(), across.back().end()),
                whole(size));

    std::vector<Real> sums(tile.rows * input.cols);
    std::vector<Real> samples(kRowsPerRead * input.cols);
    Buffer<std::uint8_t> encoded;
    for (Index top = input.row; top < input.end_row(); top += kRowsPerRead) {
      const Rect part = overlap({top, input.col, kRowsPerRead, input.cols}, input);
      const Plane<Real> plane{samples.data(), input.cols, part};
      dsp::cpu::decode_area(image_, part, plane, {}, encoded);
      for (Index y = 0; y < tile.rows; ++y) {
        Real* const sum = &sums[y * input.cols];
        for (Index row = std::max(down[y].first, top); row < std::min(down[y].end(), part.end_row()); ++row) {
          const auto weight = static_cast<Real>(down[y].weights[row - down[y].first]);
          const Real* const line = plane.at(row, input.col);
          for (Index x = 0; x < input.cols; ++x) sum[x] += weight * line[x];
        }
      }
    }

    std::vector<Real> row(tile.cols);
    for (Index y = 0; y < tile.rows; ++y) {
      for (Index x = 0; x < tile.cols; ++x) {
        const FilterTaps& taps = across[x];
        const bool inside =
            contains(whole(size), between(down[y].first, taps.first, down[y].end(), taps.end()));
        row[x] =
            inside
                ? static_cast<Real>(std::inner_product(taps.weights.begin(), taps.weights.end(),
                                                       &sums[y * input.cols + taps.first - input.col], 0.0))
                : kNan;
      }
      std::memcpy(out + y * row_bytes, row.data(), row.size() * sizeof(Real));
    }
  }

  const ImageSource& image_;
  Offset cell_;
  Offset spacing_;
  ImageInfo info_;
};

}  // namespace

Offset low_pass_spacing(Offset cell) {
  return {std::max(cell.down / kSamplesPerCell, 1.0), std::max(cell.across / kSamplesPerCell, 1.0)};
}

std::unique_ptr<ImageSource> low_passed(const ImageSource& image, Offset cell) {
  return std::make_unique<LowPassed>(image, cell);
}

}  // namespace subpix::resample
