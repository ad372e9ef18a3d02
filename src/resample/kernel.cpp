#include "subpix/kernel.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/option_ranges.h"
#include "dsp/kernels.h"
#include "subpix/error.h"

namespace subpix {
namespace {

constexpr auto kMaxPhases = static_cast<int>(ranges::kSincPhases.most);

int checked_taps(const KernelOptions& options) {
  const auto within = [&](int usual, int least, int most) {
    const int taps = options.taps == 0 ? usual : options.taps;
    if (taps >= least && taps <= most) return taps;
    throw OptionError("taps", fmt::format("{} is not from {} to {}, as the {} kernel needs", taps, least,
                                          most, to_string(options.type)));
  };
  switch (options.type) {
    case KernelType::nearest:
      return 1;
    case KernelType::bilinear:
      return 2;
    case KernelType::bicubic:
      return 4;
    case KernelType::spline:
      return within(6, 3, 20);
    case KernelType::sinc:
      return within(8, 2, Piecewise<float>::kMaxTaps);
    default:
      return within(8, 4, Piecewise<float>::kMaxTaps);
  }
}

/// The position, counted from the first tap.
double position(int taps, double t) {
  return (taps - 1) / 2.0 + t - 0.5;
}

/// The natural cubic spline through a 1 at `tap` and zeros at the others.
double spline_weight(int taps, int tap, double t) {
  const auto value = [&](int k) { return k == tap ? 1.0 : 0.0; };
  // The second derivatives are found by the Thomas algorithm.
  std::vector<double> bend(taps);
  std::vector<double> ratio(taps);
  for (int k = 1; k + 1 < taps; ++k) {
    ratio[k] = 1 / (4 - ratio[k - 1]);
    bend[k] = ratio[k] * (6 * (value(k - 1) - 2 * value(k) + value(k + 1)) - bend[k - 1]);
  }
  for (int k = taps - 2; k > 0; --k) bend[k] -= ratio[k] * bend[k + 1];

  const auto left = static_cast<int>(position(taps, t));
  const double b = position(taps, t) - left;
  const double a = 1 - b;
  return a * value(left) + b * value(left + 1) +
         ((a * a * a - a) * bend[left] + (b * b * b - b) * bend[left + 1]) / 6;
}

std::vector<double> sinc_table(const SincOptions& sinc, int taps) {
  if (!sinc.table.empty()) {
    if (std::ssize(sinc.table) % taps != 0 || std::ssize(sinc.table) / taps > kMaxPhases ||
        !std::ranges::all_of(sinc.table, [](double weight) { return std::isfinite(weight); })) {
      throw OptionError("sinc-table",
                        fmt::format("it must be 1 to {} rows of {} finite weights", kMaxPhases, taps));
    }
    return sinc.table;
  }
  ranges::kSincPhases.check(sinc.phases);
  ranges::kSincBeta.check(sinc.beta);
  ranges::kSincPedestal.check(sinc.pedestal);

  const double half_width = (taps * sinc.phases - 1) / 2.0;
  std::vector<double> table(Index{taps} * sinc.phases);
  for (int phase = 0; phase < sinc.phases; ++phase) {
    const std::span row(&table[Index{phase} * taps], taps);
    for (int tap = 0; tap < taps; ++tap) {
      const double distance = position(taps, static_cast<double>(phase) / sinc.phases) - tap;
      const double cosine = std::cos(std::numbers::pi * (distance * sinc.phases + 0.5) / half_width);
      row[tap] = dsp::sinc(sinc.beta * distance) * (1 + sinc.pedestal + (1 - sinc.pedestal) * cosine);
    }
    const double sum = std::accumulate(row.begin(), row.end(), 0.0);
    for (double& weight : row) weight /= sum;
  }
  return table;
}

/// Coefficients for Piecewise that match weight(tap, t), exactly if it has that degree on each piece.
template <class Weight>
std::vector<double> fitted(int taps, int pieces, int terms, Weight weight) {
  std::vector<double> all;
  for (int piece = 0; piece < pieces; ++piece) {
    std::vector<double> values;
    for (const double u : dsp::chebyshev_nodes(terms, 0.5)) {
      for (int tap = 0; tap < taps; ++tap) values.push_back(weight(tap, (piece + u + 0.5) / pieces));
    }
    const std::vector<double> own = dsp::polynomials_through(values, terms, 0.5);
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

template <class Fixed>
std::vector<double> fitted(Fixed kernel) {
  return fitted(kernel.taps(), 1, kernel.taps(), [&](int tap, double t) { return kernel.weight(tap, t); });
}

}  // namespace

std::string_view to_string(KernelType type) {
  static constexpr std::array kNames = {"optimal", "nearest", "bilinear", "bicubic", "spline", "sinc"};
  return kNames.at(static_cast<std::size_t>(type));
}

Kernel::Kernel(const KernelOptions& options, double bandwidth) : taps_(checked_taps(options)) {
  ranges::kBandwidth.check(bandwidth);
  std::vector<double> shorter;
  switch (options.type) {
    case KernelType::nearest:
      double_ = fitted(Nearest<double>{});
      break;
    case KernelType::bilinear:
      double_ = fitted(Bilinear<double>{});
      break;
    case KernelType::bicubic:
      double_ = fitted(Bicubic<double>{});
      break;
    case KernelType::spline:
      pieces_ = 1 + taps_ % 2;  // An odd spline has a knot on its middle tap.
      double_ = fitted(taps_, pieces_, 4, [&](int tap, double t) { return spline_weight(taps_, tap, t); });
      break;
    case KernelType::sinc:
      double_ = sinc_table(options.sinc, taps_);
      pieces_ = static_cast<int>(std::ssize(double_) / taps_);
      break;
    default:
      // 8 terms fit the weights to about 1e-6, and 12 to 1e-10.
      const dsp::SignalModel model{dsp::Spectrum::flat, bandwidth, 0};
      shorter = dsp::least_squares_polynomials(model, taps_, 8, 0.5);
      double_ = dsp::least_squares_polynomials(model, taps_, 12, 0.5);
  }
  const std::vector<double>& for_single = shorter.empty() ? double_ : shorter;
  single_.assign(for_single.begin(), for_single.end());
  terms_[0] = static_cast<int>(std::ssize(single_) / taps_ / pieces_);
  terms_[1] = static_cast<int>(std::ssize(double_) / taps_ / pieces_);
}

}  // namespace subpix
