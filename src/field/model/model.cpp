// Fits the models, and chooses among them by generalised cross-validation.
#include <fmt/format.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/option_ranges.h"
#include "core/parallel.h"
#include "core/rect.h"
#include "core/resources.h"
#include "core/watch.h"
#include "field/model/consensus.h"
#include "field/model/model.h"
#include "field/model/partial_sums.h"
#include "field/model/polynomial.h"
#include "field/model/sheet.h"
#include "field/model/support.h"
#include "field/neighbours.h"

namespace subpix {
namespace models {
namespace {

// A more flexible model must predict this much better. What is then left unmodelled is a fifth of the noise.
constexpr double kBetterShare = 0.95;

// Beyond this degree, polynomials swing wide outside the data, and a rubbersheet serves better.
constexpr int kMostAutomaticDegree = 3;

// With less than this share of the grid measured, a curved polynomial is not chosen, since it would swing
// wide too.
constexpr double kCurvedCoverage = 0.9;

struct Surface {
  Polynomial trend;
  std::vector<Sheet> sheets{};
  std::size_t depth = 0;  ///< The sheets that apply everywhere. Finer ones apply only where they stand out.
  /// The corners of a box, beyond which the sheets keep their value at its edge.
  Vector low = Vector::Constant(INFINITY);
  Vector high = Vector::Constant(-INFINITY);
  Vector least_gain{0, 0};  ///< What the finer sheets had to explain. See Sheet.

  [[nodiscard]] Vector at(const Vector& position) const {
    Vector sum = trend.at(position);
    for (const Sheet& sheet : sheets) sum += sheet.at(position.cwiseMax(low).cwiseMin(high));
    return sum;
  }
};

/// A surface with every layer, and the misfit that is left after each.
struct Layers {
  Surface surface;
  std::vector<double> misfits{};
};

std::vector<Vector> residuals(const Surface& surface, const Observations& from) {
  std::vector<Vector> left(from.kept.size());
  parallel_for(std::ssize(left),
               [&](std::size_t k) { left[k] = from.kept[k].offset - surface.trend.at(from.kept[k].at); });
  for (const Sheet& sheet : surface.sheets) sheet.subtract(from.kept, left, surface.low, surface.high);
  return left;
}

/// The observations that lie near enough to the surface to count as inliers. The fit's own weights follow the
/// scatter, so they would keep every window of a model that fits nothing, and drop good ones from a model
/// that fits very well.
std::vector<Observation> near_to(const Surface& surface, Observations all) {
  const std::vector<Vector> left = residuals(surface, all);
  std::size_t count = 0;
  for (std::size_t k = 0; k < left.size(); ++k) {
    if (left[k].norm() <= near_enough(all.kept[k].covariance.diagonal().maxCoeff()))
      all.kept[count++] = all.kept[k];
  }
  all.kept.resize(count);
  return std::move(all.kept);
}

/// Flags the observations that stand out from the scatter of `residuals` by less than a pixel, in a group of
/// too few independent windows to show real motion. Errors have longer tails than their variance suggests.
std::vector<bool> slight_outliers(const Observations& all, std::span<const Vector> residuals,
                                  const Grid& grid, const Footprints& footprints) {
  // A window stands out if it lies more than this many standard deviations from the model.
  constexpr double kNotable = 3;
  const Vector usual = RobustWeights(all, residuals).usual_variance();
  std::map<Index, std::size_t> waiting;  // It maps each window to its place among the observations.
  for (std::size_t k = 0; k < residuals.size(); ++k) {
    if (residuals[k].cwiseAbs2().cwiseQuotient(usual).sum() > kNotable * kNotable)
      waiting.emplace(all.kept[k].window, k);
  }
  std::vector<bool> flags(residuals.size());
  while (!waiting.empty()) {
    std::vector<Index> windows;
    std::vector<std::size_t> group;
    const auto take = [&](Index window) {
      if (const auto found = waiting.extract(window)) {
        windows.push_back(window);
        group.push_back(found.mapped());
      }
    };
    take(waiting.begin()->first);
    for (std::size_t done = 0; done < windows.size();) {
      const Index window = windows[done++];
      take(window - grid.count.cols);
      take(window + grid.count.cols);
      if (window % grid.count.cols > 0) take(window - 1);
      if ((window + 1) % grid.count.cols > 0) take(window + 1);
    }
    std::ranges::sort(windows);
    const auto slight = [&](std::size_t k) {
      return residuals[k].norm() <= near_enough(all.kept[k].covariance.diagonal().maxCoeff());
    };
    if (footprints.several(windows) || !std::ranges::all_of(group, slight)) continue;
    for (const std::size_t k : group) flags[k] = true;
  }
  return flags;
}

class Fitter {
 public:
  Fitter(Observations believed, const Grid& grid, const Footprints& footprints, Size reference, Watch& watch)
      : watch_(watch),
        measured_(std::move(believed)),
        grid_(grid),
        footprints_(footprints),
        reference_(reference),
        step_(grid.step.rows, grid.step.cols),
        window_(footprints.usual().cwiseMax(step_)),
        plane_{Polynomial(measured_, reference_, 1)} {
    watch_.advance(0);
    all_ = cull(measured_, residuals(plane_, measured_), grid_, kScatterFloor, INFINITY);
  }

  [[nodiscard]] std::span<const Observation> kept() const { return all_.kept; }

  [[nodiscard]] Surface polynomial(int degree) const {
    watch_.advance(0);
    return {Polynomial(all_, reference_, degree)};
  }

  /// Fits a rubbersheet. It takes as motion whatever neighbouring windows confirm, however far it lies from
  /// the rest of the scene.
  [[nodiscard]] Surface rubbersheet() {
    prepare_for_sheets();
    return detailed(helpful(all_layers()));
  }

  [[nodiscard]] Surface simplest() {
    prepare_for_sheets();
    const int most = coverage(all_.kept, grid_) < kCurvedCoverage ? 1 : kMostAutomaticDegree;
    Surface flexible = plane_;
    std::vector<Surface> rigid(most + 1, plane_);
    std::vector<double> risks(most + 1);
    parallel_each(most + 2, [&](Index degree) {
      if (degree > most) {
        flexible = detailed(helpful(all_layers()));
        return;
      }
      rigid[degree] = polynomial(static_cast<int>(degree));
      risks[degree] = risk(rigid[degree]);
    });
    int chosen = 0;
    for (int degree = 1; degree <= most; ++degree) {
      if (risks[degree] < kBetterShare * risks[chosen]) chosen = degree;
    }
    return beats(flexible, rigid[chosen]) ? flexible : rigid[chosen];
  }

  /// Fits a surface of the same kind and detail to some of the kept windows.
  [[nodiscard]] Surface refit(const Surface& like, std::span<const Index> training) const {
    watch_.advance(0);
    Observations some{{}, all_.usual_variance};
    some.kept.reserve(training.size());
    for (const Index k : training) some.kept.push_back(all_.kept[k]);
    int degree = like.trend.degree();
    while (term_count(degree) > std::ssize(training)) --degree;
    Surface surface{Polynomial(some, reference_, degree), {}, like.depth, like.low, like.high};
    if (like.sheets.empty()) return surface;
    std::vector<Vector> weights;
    for (const Index k : training) weights.push_back(weights_[k]);
    std::vector<Vector> left = residuals(surface, some);
    for (const Sheet& layer : like.sheets) {
      watch_.advance(0);
      const Vector least_gain = surface.sheets.size() < like.depth ? Vector(0, 0) : like.least_gain;
      surface.sheets.emplace_back(reference_, layer.spacing(), some.kept, left, weights, least_gain)
          .subtract(some.kept, left);
    }
    return surface;
  }

  void describe(const Surface& surface, Model& model) const {
    const std::vector<Vector> left = residuals(surface, all_);
    const RobustWeights robust(all_, left);
    Index fitted = 0;
    Vector squares = Vector::Zero();
    Vector variances = Vector::Zero();
    for (std::size_t k = 0; k < left.size(); ++k) {
      if ((surface.sheets.empty() ? robust.weight(all_.kept[k], left[k]) : weights_[k].sum()) == 0) continue;
      ++fitted;
      squares += left[k].cwiseAbs2();
      variances += all_.kept[k].covariance.diagonal();
    }
    const auto rms = [&](const Vector& sum) {
      const auto count = static_cast<double>(fitted);
      return Offset{std::sqrt(sum[0] / count), std::sqrt(sum[1] / count)};
    };
    model.residual = rms(squares);
    model.expected = rms(variances);
  }

 private:
  /// Settles which windows a rubbersheet is fitted to, and their weights.
  void prepare_for_sheets() {
    if (all_.kept.size() < measured_.kept.size()) plane_ = polynomial(1);
    weigh(plane_);
    Layers first{plane_};
    parallel_each(2, [&](Index task) {
      if (task == 0) return measure_absorption();
      first = all_layers();
    });
    // Against a first sheet, the test can be as strict as the noise allows, and may take windows back. It
    // stays lenient on smooth relief, whose crests that sheet falls short of.
    parallel_for(std::ssize(measured_.kept), [&](std::size_t k) {
      Observation& own = measured_.kept[k];
      own.smooth = own.smooth && (own.offset - plane_.at(own.at)).norm() > near_enough(0);
    });
    const double floor = 2 * std::sqrt(all_.usual_variance.maxCoeff());
    Observations closer = cull(measured_, residuals(detailed(helpful(std::move(first))), measured_), grid_,
                               floor, std::max<double>(floor, kScatterFloor));
    if (!closer.kept.empty()) all_ = std::move(closer);
    weigh(plane_);
  }

  /// Sets the weights for fitting sheets. A lone window could bend a sheet as it liked, so it counts only if
  /// it agrees with the trend.
  void weigh(const Surface& trend) {
    const std::vector<Vector> left = residuals(trend, all_);
    const RobustWeights robust(all_, left);
    const Vector& usual = all_.usual_variance;
    weights_.resize(left.size());
    parallel_for(std::ssize(left), [&](std::size_t k) {
      const Observation& own = all_.kept[k];
      const double share = own.confirmed ? 1 : robust.weight(own, left[k]);
      weights_[k] = share * (1.5 * usual).cwiseQuotient(own.covariance.diagonal() + 0.5 * usual);
    });
  }

  /// Sums, on each axis, the products of two values at each window and of its weight.
  [[nodiscard]] Vector weighted_products(std::span<const Vector> a, std::span<const Vector> b) const {
    return sum_in_runs(std::ssize(a), kWindowsPerTask, [&](Index first, Index end) {
      Vector sum = Vector::Zero();
      for (Index k = first; k < end; ++k) sum += a[k].cwiseProduct(b[k]).cwiseProduct(weights_[k]);
      return sum;
    });
  }

  /// The weighted sum of the squares of residuals, in variances.
  [[nodiscard]] double misfit(std::span<const Vector> left) const {
    return weighted_products(left, left).cwiseQuotient(all_.usual_variance).sum();
  }

  /// The error to expect at a window that took no part in the fit: the residuals, over the share of the noise
  /// that the model does not follow. Overlapping windows share their noise, so they count as fewer.
  [[nodiscard]] double risk(const Surface& surface, double misfit) const {
    const auto terms =
        static_cast<double>(term_count(surface.trend.degree()) * (surface.sheets.empty() ? 1 : 2));
    const auto windows = static_cast<double>(all_.kept.size());
    if (terms > 1 && terms >= windows) return std::numeric_limits<double>::infinity();
    // The terms count half as much again, since a chance improvement by a few terms is common.
    const double x = 1.5 * terms / std::max(windows * step_.prod() / window_.prod(), 1.0);
    // This is near 1 / (1 - x) but finite, so that a small grid can still show a slope.
    double inflation = 1 + x + x * x;
    if (!surface.sheets.empty())
      inflation = std::max(inflation, 1 / std::max(1 - absorbed_[surface.depth - 1], 0.01));
    return misfit * inflation * inflation;
  }

  [[nodiscard]] double risk(const Surface& surface) const {
    return risk(surface, misfit(residuals(surface, all_)));
  }

  /// Whether the sheet is to be preferred. A needless sheet costs far more than a needless term, above all at
  /// the edges, so it needs more evidence.
  [[nodiscard]] bool beats(const Surface& sheet, const Surface& rigid) const {
    std::vector<Vector> own = residuals(sheet, all_);
    std::vector<Vector> other = residuals(rigid, all_);
    const std::vector<bool> excused = slight_outliers(all_, other, grid_, footprints_);
    for (std::size_t k = 0; k < own.size(); ++k) {
      if (excused[k]) own[k] = other[k] = Vector::Zero();
    }
    // The more noise a sheet follows, the less is left to judge it by. This is about the standard deviation
    // of the logarithm of its risk.
    const double absorbed = std::clamp(absorbed_[sheet.depth - 1], 0.0, 0.9);
    const double independent = std::max(static_cast<double>(own.size()) * step_.prod() / window_.prod(), 1.0);
    const double doubt = std::sqrt(absorbed / (1 - absorbed) / independent);
    return risk(sheet, misfit(own)) * std::exp(3 * doubt) < kBetterShare * risk(rigid, misfit(other));
  }

  /// The layers' knot spacings, from the whole image down to half a window, which is the finest that windows
  /// resolve.
  [[nodiscard]] std::vector<Vector> spacings() const {
    std::vector<Vector> all{(footprints_.nominal() / 2).cwiseMax(step_)};
    while (Vector(reference_.rows, reference_.cols).cwiseQuotient(all.front()).maxCoeff() >= 2)
      all.insert(all.begin(), Vector(2 * all.front()));
    return all;
  }

  /// Fits a layer to `left`, and subtracts the layer from it.
  [[nodiscard]] Sheet fit_layer(const Vector& spacing, std::vector<Vector>& left,
                                const Vector& least_gain = {0, 0}) const {
    watch_.advance(0);
    Sheet sheet(reference_, spacing, all_.kept, left, weights_, least_gain);
    sheet.subtract(all_.kept, left);
    return sheet;
  }

  /// Measures how much of the noise each depth of layers follows, by fitting them to noise alone.
  void measure_absorption() {
    Grid usual = grid_;
    usual.window = {static_cast<Index>(window_[0]), static_cast<Index>(window_[1])};
    const std::vector<Vector> noise = shared_noise(all_.kept, usual);
    std::vector<Vector> left = noise;
    const auto overlap = [&] { return weighted_products(left, noise).sum(); };
    const double whole = overlap();
    for (const Vector& spacing : spacings()) {
      static_cast<void>(fit_layer(spacing, left));
      absorbed_.push_back(1 - overlap() / whole);
    }
  }

  /// Fits every layer on top of the plane.
  [[nodiscard]] Layers all_layers() const {
    Layers layers{plane_};
    Surface& surface = layers.surface;
    std::vector<Vector> left = residuals(surface, all_);
    for (const Observation& own : all_.kept) {
      surface.low = surface.low.cwiseMin(own.at - window_);
      surface.high = surface.high.cwiseMax(own.at + window_);
    }
    for (const Vector& spacing : spacings()) {
      surface.sheets.push_back(fit_layer(spacing, left));
      layers.misfits.push_back(misfit(left));
    }
    return layers;
  }

  /// Keeps the layers that help.
  [[nodiscard]] Surface helpful(Layers layers) const {
    Surface& surface = layers.surface;
    std::pair best{std::numeric_limits<double>::infinity(), std::size_t{1}};
    for (surface.depth = 1; surface.depth <= surface.sheets.size(); ++surface.depth) {
      const double own = risk(surface, layers.misfits[surface.depth - 1]);
      if (own < kBetterShare * best.first) best = {own, surface.depth};
    }
    surface.sheets.erase(surface.sheets.begin() + static_cast<Index>(best.second), surface.sheets.end());
    surface.depth = best.second;
    return std::move(surface);
  }

  /// Adds the finer layers where they explain far more than noise could, as for a landslide in a quiet scene.
  [[nodiscard]] Surface detailed(Surface surface) const {
    // The unit is variances, for windows that overlap by half. Noise gives about 1.5.
    constexpr double kLeastGain = 8;
    std::vector<Vector> left = residuals(surface, all_);
    const Vector noise = RobustWeights(all_, left).usual_variance();
    const std::vector<Vector> all = spacings();
    surface.least_gain = kLeastGain * std::max(window_.prod() / step_.prod() / 4, 1.0) * noise;
    for (std::size_t k = surface.depth; k < all.size(); ++k)
      surface.sheets.push_back(fit_layer(all[k], left, surface.least_gain));
    return surface;
  }

  Watch& watch_;
  Observations measured_;  ///< The observations in pieces that may be followed.
  Observations all_;       ///< The observations that were not culled.
  Grid grid_;
  const Footprints& footprints_;
  Size reference_;
  Vector step_;
  Vector window_;                ///< The usual size of a window, but at least the step.
  Surface plane_;                ///< The trend beneath a rubbersheet.
  std::vector<Vector> weights_;  ///< The rubbersheet's weights, by which all models are compared.
  /// The share of the noise that each number of layers follows, from 1 layer up.
  std::vector<double> absorbed_;
};

/// Samples the surface on a lattice fine enough for bilinear interpolation to stand in for it.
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
  parallel_for(count.area(), [&](Index k) {
    const Vector offset = surface.at(Vector(k / count.cols * steps.rows, k % count.cols * steps.cols));
    field.matches[k] = {.down = static_cast<float>(offset[0]), .across = static_cast<float>(offset[1])};
  });
  return field;
}

}  // namespace

void check(const ModelOptions& options) {
  ranges::kDegree.check(options.degree);
}

Model fit(const Field& field, Size reference, const ModelOptions& options, std::span<const Size> windows,
          const Progress& progress) {
  check(options);
  check_image_size("reference", reference);
  if (std::ssize(field.matches) != field.grid.count.area() || field.matches.empty())
    throw InputError("the field does not have a match for each window");
  const std::array degrees{0, 0, 1, options.degree, 1};
  const int degree = degrees.at(static_cast<std::size_t>(options.type));
  const Footprints footprints(field, windows);
  Consensus consensus = consensus_of(observe(field), field.grid, footprints, reference);
  require_majority(field, consensus);
  Watch watch(progress, 1);
  Fitter fitter(std::move(consensus.believed), field.grid, footprints, reference, watch);
  require_enough(field, fitter.kept(), term_count(degree));
  const Surface surface = options.type == ModelType::automatic     ? fitter.simplest()
                          : options.type == ModelType::rubbersheet ? fitter.rubbersheet()
                                                                   : fitter.polynomial(degree);
  Model model;
  model.degree = surface.trend.degree();
  model.type =
      std::array{ModelType::shift, ModelType::affine, ModelType::polynomial}.at(std::min(model.degree, 2));
  model.terms = surface.trend.terms();
  if (!surface.sheets.empty()) {
    model.type = ModelType::rubbersheet;
    const Vector& spacing = surface.sheets[surface.depth - 1].spacing();
    model.knot_spacing = {spacing[0], spacing[1]};
  }
  parallel_each(3, [&](Index part) {
    if (part == 0) {
      fitter.describe(surface, model);
    } else if (part == 1) {
      const std::vector<Observation> inliers = near_to(surface, observe(field));
      model.inliers = std::ssize(inliers);
      model.coverage = coverage(inliers, field.grid);
    } else {
      model.support = held_out(field, footprints, fitter.kept(), [&](std::span<const Index> training) {
        return
            [other = fitter.refit(surface, training)](const Vector& position) { return other.at(position); };
      });
    }
  });
  model.support.detached = consensus.detached;
  require_support(field, footprints, model);
  model.field = tabulated(surface, reference);
  return model;
}

}  // namespace models

std::string_view to_string(ModelType type) {
  static constexpr std::array kNames = {"auto", "shift", "affine", "polynomial", "rubbersheet"};
  return kNames.at(static_cast<std::size_t>(type));
}

Model fit_model(const Field& field, Size reference, const ModelOptions& options, const Execution& execution) {
  return tbb::task_arena(thread_count(execution)).execute([&] {
    return models::fit(field, reference, options, {}, {});
  });
}

}  // namespace subpix
