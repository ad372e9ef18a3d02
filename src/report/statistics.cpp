#include "report/statistics.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/rect.h"

namespace subpix::report {
namespace {

constexpr double kTail = 0.02;

/// A scale needs some width, even for a constant. This much gives its ticks distinct labels.
double least_width(double value) {
  return value == 0 ? 1 : 1e-4 * std::abs(value);
}

}  // namespace

Distribution::Distribution(std::vector<float> values) : sorted_(std::move(values)) {
  std::erase_if(sorted_, [](float value) { return !std::isfinite(value); });
  std::ranges::sort(sorted_);
}

double Distribution::quantile(double share) const {
  return sorted_.empty() ? 0 : sorted_[std::llround(share * static_cast<double>(size() - 1))];
}

Scale Distribution::amounts(Palette palette) const {
  double low = quantile(kTail);
  double high = quantile(1 - kTail);
  if (high == low) high = quantile(1);
  if (low > 0 && low < high / 10) low = 0;
  return {palette, low, high > low ? std::max(high, low + least_width(high)) : low + least_width(low)};
}

Scale Distribution::about(double centre) const {
  const auto reach_of = [&](double tail) {
    return std::max(centre - quantile(tail), quantile(1 - tail) - centre);
  };
  double reach = reach_of(kTail) > 0 ? reach_of(kTail) : reach_of(0);
  if (centre != 0 || reach == 0) reach = std::max(reach, least_width(centre));
  return {Palette::diverging, centre - reach, centre + reach};
}

Chart Distribution::histogram(const std::string& title, const std::string& unit,
                              const std::string& items) const {
  constexpr double kFarTail = 0.005;
  const double low = quantile(kFarTail);
  const double high = quantile(1 - kFarTail);
  const double margin = std::max((high - low) / 10, least_width(high));
  const std::array range = {quantile(0) >= 0 ? std::max(low - margin, 0.0) : low - margin, high + margin};
  const int bins = std::clamp(static_cast<int>(std::sqrt(static_cast<double>(size()))), 10, 60);
  const auto below = [&](int edge) {
    return std::ranges::lower_bound(sorted_, std::lerp(range[0], range[1], 1.0 * edge / bins));
  };
  std::vector<double> heights(bins);
  for (int bin = 0; bin < bins; ++bin) heights[bin] = static_cast<double>(below(bin + 1) - below(bin));
  const Index beyond = size() - std::llround(std::reduce(heights.begin(), heights.end()));
  return {title,
          unit,
          items,
          range,
          {0, std::max(std::ranges::max(heights), 1.0)},
          {{"", kBlue, {}, heights}},
          beyond > 0 ? fmt::format("Beyond the axis: {}.", fmt::group_digits(beyond)) : ""};
}

Index reduction(Size size, Index most) {
  Index factor = std::max(static_cast<Index>(std::sqrt(size.area() / most)),
                          ceil_div(std::max(size.rows, size.cols), kLongestSide));
  while (ceil_div(size.rows, factor) * ceil_div(size.cols, factor) > most) ++factor;
  return factor;
}

Thinning::Thinning(const Lattice& all, Index most_cells)
    : all_(all), stride_(reduction(all.count, most_cells)) {}

Map Thinning::map(std::string name, std::string unit, const std::function<float(Index)>& value) const {
  const auto [whole, first, step] = all_;
  const Size count{ceil_div(whole.rows, stride_), ceil_div(whole.cols, stride_)};
  const Pixel start{(whole.rows - 1) % stride_ / 2, (whole.cols - 1) % stride_ / 2};
  std::vector<float> values(count.area());
  for (Index i = 0; i < count.rows; ++i) {
    for (Index j = 0; j < count.cols; ++j)
      values[i * count.cols + j] = value((start.row + i * stride_) * whole.cols + start.col + j * stride_);
  }
  return {std::move(name),
          std::move(unit),
          {count,
           {first.row + start.row * step.rows, first.col + start.col * step.cols},
           {stride_ * step.rows, stride_ * step.cols}},
          std::move(values)};
}

Distribution Thinning::all(const std::function<float(Index)>& value) const {
  std::vector<float> values(all_.count.area());
  for (Index k = 0; k < std::ssize(values); ++k) values[k] = value(k);
  return Distribution(std::move(values));
}

MapRef on_scale(Map map, Scale scale) {
  map.scale = scale;
  return std::make_shared<Map>(std::move(map));
}

MapRef of_amounts(Map map, Palette palette) {
  const Scale scale = Distribution(map.values).amounts(palette);
  return on_scale(std::move(map), scale);
}

MapRef about_zero(Map map) {
  const Scale scale = Distribution(map.values).about(0);
  return on_scale(std::move(map), scale);
}

}  // namespace subpix::report
