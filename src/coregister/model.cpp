// Fits the models, and chooses among them by generalised cross-validation.
#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/rect.h"
#include "core/resources.h"
#include "coregister/model.h"
#include "coregister/polynomial.h"
#include "coregister/sheet.h"

namespace subpix {
namespace models {
namespace {

// A more flexible model must predict this much better. What is then left unmodelled is a fifth of the noise.
constexpr double kBetterShare = 0.95;

// Beyond this degree, polynomials swing wide outside the data, and a rubbersheet serves better.
constexpr int kMostAutomaticDegree = 3;

struct Surface {
  Polynomial trend;
  std::vector<Sheet> sheets{};

  [[nodiscard]] Vector at(const Vector& position) const {
    Vector sum = trend.at(position);
    for (const Sheet& sheet : sheets) sum += sheet.at(position);
    return sum;
  }
};

class Fitter {
 public:
  Fitter(const Field& field, Size reference, Index terms)
      : all_(cull(field, terms)),
        grid_(field.grid),
        reference_(reference),
        step_(field.grid.step.rows, field.grid.step.cols),
        window_(Vector(field.grid.window.rows, field.grid.window.cols).cwiseMax(step_)) {}

  [[nodiscard]] Surface polynomial(int degree) const { return {Polynomial(all_, reference_, degree)}; }

  [[nodiscard]] Surface rubbersheet() {
    // A lone window could bend the sheet as it liked, so it counts only if it agrees with the trend.
    const Surface trend = polynomial(1);
    const std::vector<Vector> left = residuals(trend);
    const Trust trust(all_, left);

    for (std::size_t k = 0; k < left.size(); ++k) {
      const Observation& own = all_.kept[k];
      weights_.push_back(usual_weight(own) * (own.confirmed ? 1 : trust.weight(own, left[k])));
    }
    probe();
    const std::vector<Vector> missed = residuals(layered(trend));
    const Trust closer(all_, missed);
    for (std::size_t k = 0; k < left.size(); ++k) weights_[k] *= closer.weight(all_.kept[k], missed[k]);
    return layered(trend);
  }

  [[nodiscard]] Surface simplest() {
    const Surface flexible = rubbersheet();
    Surface best = polynomial(0);
    double least = risk(best);
    const auto consider = [&](const Surface& other) {
      if (const double own = risk(other); own < kBetterShare * least)
        std::tie(best, least) = std::tie(other, own);
    };
    for (int degree = 1; degree <= kMostAutomaticDegree; ++degree) consider(polynomial(degree));
    consider(flexible);
    return best;
  }

  void describe(const Surface& surface, Model& model) const {
    const std::vector<Vector> left = residuals(surface);
    const Trust trust(all_, left);
    Vector squares = Vector::Zero();
    Vector variances = Vector::Zero();
    for (std::size_t k = 0; k < left.size(); ++k) {
      if (trust.weight(all_.kept[k], left[k]) == 0) continue;
      ++model.inliers;
      squares += left[k].cwiseAbs2();
      variances += all_.kept[k].covariance.diagonal();
    }
    const auto rms = [&](const Vector& sum) {
      const auto count = static_cast<double>(model.inliers);
      return Offset{std::sqrt(sum[0] / count), std::sqrt(sum[1] / count)};
    };
    model.residual = rms(squares);
    model.expected = rms(variances);
  }

 private:
  [[nodiscard]] std::vector<Vector> residuals(const Surface& surface) const {
    std::vector<Vector> left(all_.kept.size());
    tbb::parallel_for(std::size_t{0}, left.size(),
                      [&](std::size_t k) { left[k] = all_.kept[k].offset - surface.at(all_.kept[k].at); });
    return left;
  }

  [[nodiscard]] Vector usual_weight(const Observation& own) const {
    return (1.5 * all_.usual_variance).cwiseQuotient(own.covariance.diagonal() + 0.5 * all_.usual_variance);
  }

  /// The error to expect at a window that took no part in the fit. `absorbed` is the share of the noise that
  /// the model follows; overlapping windows share their noise, so it is more than terms over windows.
  [[nodiscard]] double risk(const std::vector<Vector>& left, double absorbed) const {
    double sum = 0;
    for (std::size_t k = 0; k < left.size(); ++k)
      sum += left[k].cwiseAbs2().cwiseQuotient(all_.usual_variance).dot(weights_[k]);
    return absorbed < 1 ? sum / std::pow(1 - absorbed, 2) : std::numeric_limits<double>::infinity();
  }

  [[nodiscard]] double absorbed(const Surface& surface) const {
    const double independent =
        std::max(static_cast<double>(all_.kept.size()) * step_.prod() / window_.prod(), 1.0);
    // Half as much again, since a chance improvement by a few terms is common.
    const double by_trend = 1.5 * static_cast<double>(term_count(surface.trend.degree())) / independent;
    return surface.sheets.empty() ? by_trend : std::max(absorbed_[surface.sheets.size() - 1], 2 * by_trend);
  }

  [[nodiscard]] double risk(const Surface& surface) const {
    return risk(residuals(surface), absorbed(surface));
  }

  /// From the whole image down to half a window, which is the finest that windows resolve.
  [[nodiscard]] std::vector<Vector> spacings() const {
    std::vector<Vector> all{(window_ / 2).cwiseMax(step_)};
    while (Vector(reference_.rows, reference_.cols).cwiseQuotient(all.front()).maxCoeff() >= 2)
      all.insert(all.begin(), Vector(2 * all.front()));
    return all;
  }

  /// Fits a layer to `left`, and takes it from that.
  [[nodiscard]] Sheet peel(const Vector& spacing, std::vector<Vector>& left) const {
    Sheet sheet(reference_, spacing, all_.kept, left, weights_);
    tbb::parallel_for(std::size_t{0}, left.size(),
                      [&](std::size_t k) { left[k] -= sheet.at(all_.kept[k].at); });
    return sheet;
  }

  /// Measures how much of the noise each depth of layers follows, by fitting them to noise alone.
  void probe() {
    const std::vector<Vector> noise = shared_noise(all_.kept, grid_);
    std::vector<Vector> left = noise;
    const auto overlap = [&] {
      double sum = 0;
      for (std::size_t k = 0; k < left.size(); ++k) sum += left[k].cwiseProduct(noise[k]).dot(weights_[k]);
      return sum;
    };
    const double whole = overlap();
    for (const Vector& spacing : spacings()) {
      static_cast<void>(peel(spacing, left));
      absorbed_.push_back(1 - overlap() / whole);
    }
  }

  /// Adds the layers that help.
  [[nodiscard]] Surface layered(Surface surface) const {
    std::vector<Vector> left = residuals(surface);
    std::pair best{std::numeric_limits<double>::infinity(), std::size_t{1}};
    for (const Vector& spacing : spacings()) {
      surface.sheets.push_back(peel(spacing, left));
      const double own = risk(left, absorbed(surface));
      if (own < kBetterShare * best.first) best = {own, surface.sheets.size()};
    }
    surface.sheets.erase(surface.sheets.begin() + static_cast<Index>(best.second), surface.sheets.end());
    return surface;
  }

  Observations all_;
  Grid grid_;
  Size reference_;
  Vector step_;
  Vector window_;                 ///< At least the step.
  std::vector<Vector> weights_;   ///< The rubbersheet's, by which all models are compared.
  std::vector<double> absorbed_;  ///< For each number of layers, from 1.
};

/// On a lattice fine enough for bilinear interpolation to stand in for the surface.
Field tabulated(const Surface& surface, Size reference) {
  constexpr Index kIntervals = 256;
  const auto step = [&](Index length, int axis) {
    const Index usual = std::max<Index>(ceil_div(length, kIntervals), 8);
    return surface.sheets.empty()
               ? usual
               : std::clamp(static_cast<Index>(surface.sheets.back().spacing()[axis] / 2), Index{2}, usual);
  };
  const Size steps{step(reference.rows, 0), step(reference.cols, 1)};
  const Size count{ceil_div(reference.rows - 1, steps.rows) + 1,
                   ceil_div(reference.cols - 1, steps.cols) + 1};
  Field field{{count, {0, 0}, steps, {1, 1}}, std::vector<Match>(count.area())};
  tbb::parallel_for(Index{0}, count.area(), [&](Index k) {
    const Vector offset = surface.at(Vector(k / count.cols * steps.rows, k % count.cols * steps.cols));
    field.matches[k] = {.down = static_cast<float>(offset[0]), .across = static_cast<float>(offset[1])};
  });
  return field;
}

}  // namespace

void check(const ModelOptions& options) {
  if (options.degree < 2 || options.degree > kMaxDegree)
    throw OptionError("degree", fmt::format("{} is not from 2 to {}", options.degree, kMaxDegree));
}

}  // namespace models

std::string_view to_string(ModelType type) {
  static constexpr std::array kNames = {"auto", "shift", "affine", "polynomial", "rubbersheet"};
  return kNames.at(static_cast<std::size_t>(type));
}

Model fit_model(const Field& field, Size reference, const ModelOptions& options) {
  models::check(options);
  check_image_size("reference", reference);
  if (std::ssize(field.matches) != field.grid.count.area() || field.matches.empty())
    throw InputError("the field does not have a match for each window");
  const std::array degrees{0, 0, 1, options.degree, 1};
  const int degree = degrees.at(static_cast<std::size_t>(options.type));
  models::Fitter fitter(field, reference, models::term_count(degree));
  const models::Surface surface = options.type == ModelType::automatic     ? fitter.simplest()
                                  : options.type == ModelType::rubbersheet ? fitter.rubbersheet()
                                                                           : fitter.polynomial(degree);
  Model model;
  model.degree = surface.trend.degree();
  model.type =
      std::array{ModelType::shift, ModelType::affine, ModelType::polynomial}.at(std::min(model.degree, 2));
  model.terms = surface.trend.terms();
  if (!surface.sheets.empty()) {
    model.type = ModelType::rubbersheet;
    model.knot_spacing = {surface.sheets.back().spacing()[0], surface.sheets.back().spacing()[1]};
  }
  model.field = models::tabulated(surface, reference);
  fitter.describe(surface, model);
  return model;
}

}  // namespace subpix
