// Finds an image's bursts, and the centroid of each, from its samples.
#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "bursts/prediction.h"
#include "bursts/row_products.h"
#include "bursts/seams.h"
#include "bursts/swath.h"
#include "core/median.h"
#include "core/parallel.h"
#include "core/rect.h"
#include "core/resources.h"
#include "dsp/cpu/tile.h"

namespace subpix {
namespace bursts {
namespace {

// In cycles per row squared, this is a third of the slowest sweep of Sentinel-1's IW mode.
constexpr double kLeastRate = 0.002;
// A whole burst's centroid is within 0.04 cycles per row of zero at its middle. The first limit allows for
// bursts that were cut unevenly. The second serves where nothing else shows that the rows are a whole burst.
constexpr double kCentredBySeams = 0.3;
constexpr double kCentredAlone = 0.12;

/// The rate of the centroid's sweep in a few cells, or zero if most of those that have a centroid show none.
double probe_rate(const ImageSource& image) {
  const Size size = image.info().size;
  const Size cells = dsp::carrier_cells(whole(size), size).size();
  const Size count{std::min<Index>(cells.rows, 8), std::min<Index>(cells.cols, 3)};
  std::vector<dsp::Carrier> carriers(count.area());
  parallel_each(count.area(), [&](Index k) {
    // The columns are staggered, so that the cells cannot all fall on the seams of equal bursts.
    const Index row = (2 * k + 1) * cells.rows / (2 * count.area());
    const Index col = (2 * (k % count.cols) + 1) * cells.cols / (2 * count.cols);
    const Rect support = dsp::carrier_support(row, col, size);
    dsp::cpu::Tile tile;
    tbb::this_task_arena::isolate([&] { tile.load(image, support); });
    carriers[k] = tile.carrier(support);
  });
  std::vector<float> rates;
  std::size_t steady = 0;
  for (const dsp::Carrier& found : carriers) {
    if (found.rate != 0) rates.push_back(found.rate);
    steady += found.rate == 0 && found.down != 0 ? 1 : 0;
  }
  return rates.size() > steady ? median(rates) : 0;
}

/// Fits a straight line across the columns to a value of each strip.
template <class Value, class Weight>
Burst::OverColumns line_across(std::span<const Strip> strips, Value value, Weight weight) {
  double total = 0;
  double mean_col = 0;
  double mean = 0;
  for (const Strip& strip : strips) {
    total += weight(strip);
    mean_col += weight(strip) * strip.col();
    mean += weight(strip) * value(strip);
  }
  if (total == 0) return {};
  mean_col /= total;
  mean /= total;
  // This holds the slope near zero when nearly all of the weight lies in one strip.
  double spread = total * dsp::kCarrierCols * dsp::kCarrierCols;
  double moment = 0;
  for (const Strip& strip : strips) {
    spread += weight(strip) * std::pow(strip.col() - mean_col, 2);
    moment += weight(strip) * (strip.col() - mean_col) * (value(strip) - mean);
  }
  return {mean - moment / spread * mean_col, moment / spread, 0};
}

double in_cycles(std::complex<double> phasor) {
  return std::arg(phasor) / (2 * std::numbers::pi);
}

class BurstBuilder {
 public:
  BurstBuilder(std::span<const Strip> strips, std::span<const Piece> pieces)
      : strips_(strips), pieces_(pieces) {
    rate_ = line_across(
        strips, [](const Strip& strip) { return strip.rate(); },
        [&](const Strip& strip) {
          double strength = 0;
          for (const Piece& piece : pieces) strength += std::abs(strip.sum(piece.rows).value);
          return strength;
        });
    sweep_per_row_ = std::abs(rate_[0] + rate_[1] * strips[strips.size() / 2].col());
    std::vector<Index> inner;
    for (const Piece& piece : pieces) {
      if (!is_whole(piece)) continue;
      usual_rows_ = std::max(usual_rows_, piece.rows.rows());
      if (!is_first(piece) && !is_last(piece)) inner.push_back(piece.rows.rows());
    }
    if (!inner.empty()) usual_rows_ = median(inner);
  }

  [[nodiscard]] Burst burst(const Piece& piece) const {
    const RowSpan rows = piece.rows;
    Burst own{rows.first, rows.rows(), middle_of(rows), {}, rate_, !is_whole(piece)};
    // A burst that the image's edge cuts is as long as its neighbours, and so has its middle.
    if (is_first(piece) != is_last(piece) && usual_rows_ > 0 && sweep(rows) <= sweep({0, usual_rows_}) + 1) {
      own.middle = middle_of(is_first(piece) ? RowSpan{rows.end - usual_rows_, rows.end}
                                             : RowSpan{rows.first, rows.first + usual_rows_});
      own.ambiguous = std::abs(centroid(rows, own.middle)) > kCentredBySeams;
    }
    const double mean = centroid(rows, own.middle);
    own.centroid = line_across(
        strips_,
        [&](const Strip& strip) {
          return mean + std::remainder(in_cycles(strip.centroid(rows, own.middle)) - mean, 1);
        },
        [&](const Strip& strip) { return std::abs(strip.centroid(rows, own.middle)); });
    return own;
  }

 private:
  [[nodiscard]] static double middle_of(RowSpan rows) {
    return static_cast<double>(rows.first + rows.end) / 2;
  }
  [[nodiscard]] bool is_first(const Piece& piece) const { return &piece == &pieces_.front(); }
  [[nodiscard]] bool is_last(const Piece& piece) const { return &piece == &pieces_.back(); }
  [[nodiscard]] double sweep(RowSpan rows) const { return sweep_per_row_ * static_cast<double>(rows.rows()); }

  /// The centroid at a row, from -0.5 to 0.5 cycles per row.
  [[nodiscard]] double centroid(RowSpan rows, double row) const {
    std::complex<double> sum;
    for (const Strip& strip : strips_) sum += strip.centroid(rows, row);
    return in_cycles(sum);
  }

  [[nodiscard]] bool is_whole(const Piece& piece) const {
    const bool uncut = piece.blank_above && piece.blank_below;
    if (sweep(piece.rows) < kLeastSweep || (sweep(piece.rows) > kMostSweep && !uncut)) return false;
    const bool inner = !is_first(piece) && !is_last(piece);
    if (!inner && piece.blank_above != piece.blank_below) return false;
    const bool alone = pieces_.size() == 1 && !uncut;
    return std::abs(centroid(piece.rows, middle_of(piece.rows))) < (alone ? kCentredAlone : kCentredBySeams);
  }

  std::span<const Strip> strips_;
  std::span<const Piece> pieces_;
  Burst::OverColumns rate_{};
  double sweep_per_row_ = 0;
  Index usual_rows_ = 0;  ///< The length of a whole burst, or zero if the image holds none.
};

}  // namespace

std::shared_ptr<const Swath> find(const ImageSource& image, double rough_rate) {
  auto swath = std::make_shared<Swath>();
  if (std::abs(rough_rate) < kLeastRate) return swath;
  std::vector<Strip> strips = read_strips(image, rough_rate);
  std::vector<double> rates;
  for (Strip& strip : strips) {
    strip.refine_rate();
    rates.push_back(strip.rate());
  }
  if (rates.empty() || std::abs(median(rates)) < kLeastRate) return swath;

  const Index rows = image.info().size.rows;
  const auto samples = [rows](const Strip& strip) { return strip.sum({0, rows}).count; };
  const Predictions predictions = read_predictions(image, *std::ranges::max_element(strips, {}, samples));
  const std::vector<Piece> pieces = cut_at_seams(strips, predictions, rows, median(rates));
  std::vector<RowSpan> spans(pieces.size());
  std::ranges::transform(pieces, spans.begin(), &Piece::rows);
  for (Strip& strip : strips) strip.refine_rate(spans);
  const BurstBuilder builder(strips, pieces);
  for (const Piece& piece : pieces) swath->bursts.push_back(builder.burst(piece));
  return swath;
}

}  // namespace bursts

std::shared_ptr<const Swath> find_bursts(const ImageSource& image, const Execution& execution) {
  check_image_size("image", image.info().size);
  if (!is_complex(image.info().type)) return std::make_shared<Swath>();
  return tbb::task_arena(thread_count(execution)).execute([&] {
    return bursts::find(image, bursts::probe_rate(image));
  });
}

}  // namespace subpix
