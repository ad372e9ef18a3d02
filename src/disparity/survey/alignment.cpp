#include "disparity/survey/alignment.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/median.h"
#include "core/parallel.h"
#include "dsp/cholesky.h"

namespace subpix::disparity {
namespace {

constexpr int kWindow = 12;  // A window's side, in pixels of the level at which it is solved.

/// A small part of the first picture, and where it lies in the second. All is in pixels of the full size.
struct Window {
  Point centre;
  Offset shift;
  double variance = kInfinity;  ///< That of the shift down, which is infinite if it was not found.

  [[nodiscard]] Point in_second() const { return {centre.row, centre.col + shift.across}; }
};

/// A window's pixels, and a ring around them, through the cubic B-spline. That blurs alike at every fraction.
struct SplinePatch {
  static constexpr int kSide = kWindow + 4;  // The two to spare make whole vectors.

  /// Returns false if the window leaves the picture.
  bool read(const dense::Picture& picture, Point corner) {
    const Size size = picture.size();
    if (!(corner.row >= 0 && corner.col >= 0 && corner.row + kWindow < static_cast<double>(size.rows) &&
          corner.col + kWindow < static_cast<double>(size.cols)))
      return false;
    const auto weights = [](double place) {
      const auto f = static_cast<float>(place - std::floor(place));
      const float g = 1 - f;
      return std::array{g * g * g / 6, 2.0F / 3 - f * f * (1 - f / 2), 2.0F / 3 - g * g * (1 - g / 2),
                        f * f * f / 6};
    };
    const std::array<float, 4> down = weights(corner.row);
    const std::array<float, 4> across = weights(corner.col);
    float rows[kWindow + 5][kSide];
    for (int y = 0; y < kWindow + 5; ++y) {
      const float* in =
          picture.row(static_cast<Index>(corner.row) + y - 2) + static_cast<Index>(corner.col) - 2;
      for (int x = 0; x < kSide; ++x)
        rows[y][x] =
            across[0] * in[x] + across[1] * in[x + 1] + across[2] * in[x + 2] + across[3] * in[x + 3];
    }
    for (int y = 0; y < kWindow + 2; ++y) {
      for (int x = 0; x < kSide; ++x)
        at[y][x] = down[0] * rows[y][x] + down[1] * rows[y + 1][x] + down[2] * rows[y + 2][x] +
                   down[3] * rows[y + 3][x];
    }
    return true;
  }

  float at[kWindow + 2][kSide];
};

using WindowValues = std::array<float, static_cast<std::size_t>(kWindow) * kWindow>;

float inner(const WindowValues& a, const WindowValues& b) {
  float sums[kWindow]{};
  for (std::size_t k = 0; k < a.size(); k += kWindow) {
    for (int x = 0; x < kWindow; ++x) sums[x] += a[k + x] * b[k + x];
  }
  return std::accumulate(sums, sums + kWindow, 0.0F);
}

/// Returns value(row, column) for the window's pixels, less their mean.
template <class Value>
WindowValues about_mean(Value value) {
  WindowValues values;
  WindowValues shares;
  for (int y = 0; y < kWindow; ++y) {
    for (int x = 0; x < kWindow; ++x) values[y * kWindow + x] = value(y + 1, x + 1);
  }
  shares.fill(1.0F / (kWindow * kWindow));
  const float mean = inner(values, shares);
  for (float& own : values) own -= mean;
  return values;
}

/// Solves for both components of a window's shift (Lucas and Kanade, 1981), in pictures `scale` times
/// smaller.
void solve(Window& window, const PairLevel& level, double scale) {
  constexpr int kMostSteps = 5;
  constexpr double kSettled = 0.02;  // In pixels of this level, as the next is.
  constexpr double kFurthest = 2;
  window.variance = kInfinity;
  const Point corner{std::round(window.centre.row / scale - kWindow / 2.0),
                     std::round(window.centre.col / scale - kWindow / 2.0)};
  SplinePatch own;
  SplinePatch other;
  if (!own.read(*level.first, corner)) return;
  const WindowValues first = about_mean([&](int y, int x) { return own.at[y][x]; });
  const WindowValues down =
      about_mean([&](int y, int x) { return (own.at[y + 1][x] - own.at[y - 1][x]) / 2; });
  const WindowValues across =
      about_mean([&](int y, int x) { return (own.at[y][x + 1] - own.at[y][x - 1]) / 2; });
  const double yy = inner(down, down);
  const double xy = inner(down, across);
  const double xx = inner(across, across);
  const double determinant = yy * xx - xy * xy;
  const float power = inner(first, first);
  if (!(determinant > 0)) return;
  const Offset start{window.shift.down / scale, window.shift.across / scale};
  Offset shift = start;
  for (int step = 0; step < kMostSteps; ++step) {
    if (!other.read(*level.second, {corner.row + shift.down, corner.col + shift.across})) return;
    WindowValues residual = about_mean([&](int y, int x) { return other.at[y][x]; });
    const float gain = std::sqrt(power / inner(residual, residual));
    for (std::size_t k = 0; k < residual.size(); ++k) residual[k] = first[k] - gain * residual[k];
    const double ey = inner(residual, down);
    const double ex = inner(residual, across);
    const Offset change{(xx * ey - xy * ex) / determinant, (yy * ex - xy * ey) / determinant};
    shift = {shift.down + change.down, shift.across + change.across};
    if (!(std::abs(shift.down - start.down) + std::abs(shift.across - start.across) < kFurthest)) return;
    if (std::abs(change.down) + std::abs(change.across) > kSettled) continue;
    // The spline leaves about one pixel in four independent.
    window.variance = scale * scale * 4 * inner(residual, residual) / (kWindow * kWindow) * xx / determinant;
    window.shift = {scale * shift.down, scale * shift.across};
    return;
  }
}

/// Lays windows where the map is smooth.
std::vector<Window> lay_windows(const dense::Picture& map, double scale) {
  constexpr double kWindows = 400;
  const Size size = map.size();
  const Index spacing =
      std::max<Index>(std::lrint(std::sqrt(static_cast<double>(size.area()) / kWindows)), 2);
  std::vector<Window> windows;
  for (Index row = spacing / 2; row < size.rows; row += spacing) {
    for (Index col = spacing / 2; col < size.cols; col += spacing) {
      const float own = map.row(row)[col];
      const auto near = [&](Index k) {
        return std::abs(map.row(row + k / 2 * 4 - 2)[col + k % 2 * 4 - 2] - own) < 2;
      };
      if (near(0) && near(1) && near(2) && near(3))
        windows.push_back(
            {{scale * (static_cast<double>(row) + 0.5), scale * (static_cast<double>(col) + 0.5)},
             {0, -scale * own}});
    }
  }
  return windows;
}

/// Fits the model to the windows that were found, and returns the RMS that chance alone would give it.
double fit(Misalignment& model, const std::vector<Window>& windows) {
  constexpr int kTerms = Misalignment::kTerms;
  constexpr std::size_t kFewest = 4 * kTerms;
  constexpr int kRounds = 6;
  // This share of the weight holds the other terms than the first at 0, where the windows do not reach.
  constexpr float kRidge = 0.002F;
  std::vector<const Window*> found;
  std::vector<double> values;
  for (const Window& window : windows) {
    if (!std::isfinite(window.variance)) continue;
    found.push_back(&window);
    values.push_back(window.shift.down - model.at(window.in_second()));
  }
  if (found.size() < kFewest) return kInfinity;
  model.coefficients[0] += static_cast<float>(median(values));
  double scatter = 0;
  for (int round = 0; round < kRounds; ++round) {
    const auto miss = [&](const Window* window) {
      return window->shift.down - model.at(window->in_second());
    };
    std::ranges::transform(found, values.begin(),
                           [&](const Window* window) { return std::abs(miss(window)); });
    scatter = std::max(1.5 * median(values), 1e-3);
    float normal[kTerms][kTerms]{};
    float right[kTerms]{};
    for (const Window* window : found) {
      // These are Cauchy's weights. No window is trusted much more than the usual one.
      const auto weight = static_cast<float>(
          scatter * scatter / (window->variance + scatter * scatter + std::pow(miss(window), 2)));
      const std::array<float, kTerms> terms = model.terms(window->in_second());
      for (int i = 0; i < kTerms; ++i) {
        right[i] += weight * terms[i] * static_cast<float>(window->shift.down);
        for (int j = 0; j <= i; ++j) normal[i][j] += weight * terms[i] * terms[j];
      }
    }
    dsp::Cholesky<kTerms> factor{};
    if (!factor.factor(kTerms, [&](int i, int j) {
          return normal[i][j] + (i == j && i > 0 ? kRidge * normal[0][0] : 0);
        }))
      return kInfinity;
    factor.solve(right);
    std::ranges::copy(right, model.coefficients.begin());
  }
  return scatter * std::sqrt(kTerms / static_cast<double>(found.size()));
}

}  // namespace

std::array<float, Misalignment::kTerms> Misalignment::terms(Point place) const {
  const float y = 2 * static_cast<float>(place.row) / static_cast<float>(size.rows) - 1;
  const float x = 2 * static_cast<float>(place.col) / static_cast<float>(size.cols) - 1;
  return {1, y, x, y * y, x * y, x * x};
}

double Misalignment::at(Point place) const {
  const double y = place.row * (2 / static_cast<double>(size.rows)) - 1;
  const double x = place.col * (2 / static_cast<double>(size.cols)) - 1;
  const auto& c = coefficients;
  return c[0] + y * (c[1] + y * c[3] + x * c[4]) + x * (c[2] + x * c[5]);
}

std::array<double, 2> Misalignment::extremes() const {
  constexpr int kSteps = 8;
  std::array<double, 2> found{kInfinity, -kInfinity};
  for (int i = 0; i <= kSteps; ++i) {
    for (int j = 0; j <= kSteps; ++j) {
      const double own =
          at({static_cast<double>(size.rows * i) / kSteps, static_cast<double>(size.cols * j) / kSteps});
      found = {std::min(found[0], own), std::max(found[1], own)};
    }
  }
  return found;
}

std::optional<Misalignment> find_misalignment(std::span<const PairLevel> levels, const dense::Picture& map) {
  constexpr double kHarmless = 0.05;  // In pixels. Resampling would do as much harm as this does.
  Misalignment model{levels.front().first->size()};
  double scale = std::ldexp(1.0, static_cast<int>(levels.size()) - 1);
  std::vector<Window> windows = lay_windows(map, scale);
  double chance = kInfinity;
  for (Index level = std::ssize(levels) - 1; level >= 0; --level, scale /= 2) {
    parallel_for(std::ssize(windows), [&](Index k) {
      windows[k].shift.down = model.at(windows[k].in_second());
      solve(windows[k], levels[level], scale);
    });
    // A blurred or noisy pair tells more at a smaller size.
    Misalignment finer = model;
    if (const double own = fit(finer, windows); own < chance) {
      model = finer;
      chance = own;
    }
  }
  double squares = 0;
  for (const Window& window : windows) squares += std::pow(model.at(window.in_second()), 2);
  if (!(std::sqrt(squares / static_cast<double>(windows.size())) > std::max(kHarmless, 3 * chance)))
    return std::nullopt;
  return model;
}

}  // namespace subpix::disparity
