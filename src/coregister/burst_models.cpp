#include "coregister/burst_models.h"

#include <algorithm>
#include <cmath>
#include <exception>
#include <utility>

#include "bursts/swath.h"
#include "core/parallel.h"
#include "core/rect.h"
#include "coregister/stiff_plane.h"
#include "field/model/model.h"

namespace subpix {
namespace {

/// The offset of a model's lattice, which is bilinear between its nodes and constant beyond them.
Offset lattice_at(const Field& lattice, Point p) {
  const Grid& grid = lattice.grid;
  const double y = std::clamp(p.row / grid.step.rows, 0.0, grid.count.rows - 1.0);
  const double x = std::clamp(p.col / grid.step.cols, 0.0, grid.count.cols - 1.0);
  const auto i = static_cast<Index>(y);
  const auto j = static_cast<Index>(x);
  const auto blended = [&](float Match::*axis) {
    const auto along = [&](Index row) {
      return std::lerp(lattice.at(row, j).*axis, lattice.at(row, std::min(j + 1, grid.count.cols - 1)).*axis,
                       x - j);
    };
    return std::lerp(along(i), along(std::min(i + 1, grid.count.rows - 1)), y - i);
  };
  return {blended(&Match::down), blended(&Match::across)};
}

/// Calls visit(centre, match) for each window.
template <class AnyField, class Visit>
void each_window(AnyField& field, Visit visit) {
  const Grid& grid = field.grid;
  for (Index k = 0; k < grid.count.area(); ++k)
    visit(grid.centre(k / grid.count.cols, k % grid.count.cols), field.matches[k]);
}

/// The windows whose centres lie in a burst, placed from its first row.
Field windows_in(const Field& field, std::span<const Burst> all, std::size_t burst) {
  Field part{field.grid, {}};
  part.grid.count.rows = 0;
  for (Index i = 0; i < field.grid.count.rows; ++i) {
    if (bursts::burst_of(all, field.grid.centre(i, 0).row) != burst) continue;
    if (part.grid.count.rows++ == 0) part.grid.start.row = field.grid.corner(i, 0).row - all[burst].first_row;
    const Match* row = &field.at(i, 0);
    part.matches.insert(part.matches.end(), row, row + field.grid.count.cols);
  }
  return part;
}

bool is_plane(const Model& model) {
  return model.type == ModelType::shift || model.type == ModelType::affine;
}

/// Puts the terms of `down` in place of the model's own on that axis.
void replace_terms_down(Model& model, std::span<const ModelTerm> down) {
  for (ModelTerm& term : model.terms) term.coefficient.down = 0;
  for (const ModelTerm& term : down) {
    if (term.coefficient.down == 0) continue;
    auto same = std::ranges::find_if(model.terms, [&](const ModelTerm& own) {
      return own.row_power == term.row_power && own.col_power == term.col_power;
    });
    if (same == model.terms.end()) same = model.terms.insert(same, {term.row_power, term.col_power, {}});
    same->coefficient.down = term.coefficient.down;
    model.degree = std::max(model.degree, term.row_power + term.col_power);
  }
  if (model.type != ModelType::rubbersheet && model.degree > 0)
    model.type = model.degree == 1 ? ModelType::affine : ModelType::polynomial;
}

}  // namespace

BurstModels::BurstModels(const Field& field, Size reference, bursts::SwathPair swaths, double down,
                         const ModelOptions& options, std::span<const Size> windows, const Progress& progress)
    : reference_(reference), swaths_(std::move(swaths)) {
  const std::vector<Burst>& all = swaths_.reference->bursts;
  const auto partners = bursts::partners(swaths_, down);
  surfaces_.resize(all.size());
  std::exception_ptr failure;
  for (std::size_t k = 0; k < all.size(); ++k) {
    bursts_.push_back({.first_row = all[k].first_row, .rows = all[k].rows});
    lenders_.push_back(k);
    const std::optional<bursts::Partner>& partner = partners[k];
    if (!partner) continue;
    bursts_[k].partner = static_cast<Index>(partner->burst);
    try {
      if (const Field part = windows_in(field, all, k); !part.matches.empty())
        fit(k, part, options, windows, progress);
    } catch (const NoAlignment&) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (std::ranges::count(bursts_, AlignedBurst::Source::fitted, &AlignedBurst::source) == 0) {
    if (failure) std::rethrow_exception(failure);
    throw NoAlignment("the secondary has none of the reference's bursts");
  }
  infer_from_neighbours();
}

void BurstModels::fit(std::size_t k, const Field& field, const ModelOptions& options,
                      std::span<const Size> windows, const Progress& progress) {
  AlignedBurst& burst = bursts_[k];
  const Size size{burst.rows, reference_.cols};
  Model model = models::fit(field, size, options, windows, progress);
  Model down = model;
  const bool free = options.type == ModelType::automatic;
  // Terrain bends only the offsets across. It must not loosen those down, whose noise becomes phase.
  if (free && !is_plane(model)) {
    Field flattened = field;
    each_window(flattened, [&](Point centre, Match& match) {
      match.across -= static_cast<float>(lattice_at(model.field, centre).across);
    });
    try {
      Model stiffer = models::fit(flattened, size, options, windows, progress);
      if (std::pair(stiffer.type, stiffer.degree) < std::pair(model.type, model.degree))
        down = std::move(stiffer);
    } catch (const NoAlignment&) {
      down = model;
    }
  }

  const Grid& grid = field.grid;
  std::vector<DownSample> inliers;
  each_window(field, [&](Point centre, const Match& match) {
    const double miss = std::abs(match.down - lattice_at(down.field, centre).down);
    if (match.status == Status::measured && miss <= 4 * std::max<double>(down.residual.down, 1e-4))
      inliers.push_back({centre, match.down, match.var_down});
  });
  // Windows at a burst's ends are partly blank. They err the most, and would have the most say in a slope.
  const auto is_at_an_end = [&](const DownSample& sample) {
    return std::min(sample.at.row, static_cast<double>(size.rows) - sample.at.row) < grid.window.rows;
  };
  if (2 * std::ranges::count_if(inliers, is_at_an_end) < std::ssize(inliers))
    std::erase_if(inliers, is_at_an_end);
  const double sharing = std::max(static_cast<double>(grid.window.rows) / grid.step.rows, 1.0) *
                         std::max(static_cast<double>(grid.window.cols) / grid.step.cols, 1.0);
  burst.sigma = down.residual.down * std::sqrt(sharing / std::max<double>(std::ssize(inliers), sharing));
  if (free && is_plane(down) && !inliers.empty()) {
    const StiffPlane plane = fit_stiff_plane(inliers, sharing);
    each_window(down.field,
                [&](Point node, Match& match) { match.down = static_cast<float>(plane.at(node)); });
    down.terms = plane.terms(size);
  }
  replace_terms_down(model, down.terms);
  surfaces_[k] = {std::move(down.field), std::exchange(model.field, {})};
  burst.model = std::move(model);
  burst.source = AlignedBurst::Source::fitted;
}

std::optional<double> BurstModels::timing_offset(std::size_t k) const {
  const std::optional<Index>& partner = bursts_[k].partner;
  if (!partner || swaths_.secondary->bursts.empty()) return std::nullopt;
  const Burst& own = swaths_.reference->bursts[k];
  const Burst& other = swaths_.secondary->bursts[*partner];
  if (!own.start || !other.start) return std::nullopt;
  return static_cast<double>(other.first_row - own.first_row) + *own.start - *other.start;
}

void BurstModels::infer_from_neighbours() {
  const Index count = std::ssize(bursts_);
  for (Index k = 0; k < count; ++k) {
    if (!timing_offset(k)) continue;
    for (Index turn = 2; turn < 2 * count && bursts_[k].source == AlignedBurst::Source::none; ++turn) {
      const Index other = turn % 2 == 0 ? k - turn / 2 : k + turn / 2;
      if (other < 0 || other >= count || bursts_[other].source != AlignedBurst::Source::fitted ||
          !timing_offset(other))
        continue;
      bursts_[k].source = AlignedBurst::Source::inferred;
      lenders_[k] = other;
    }
  }
}

void BurstModels::correct(std::span<const BurstOverlap> overlaps) {
  // In pixels, matching may be biased by this much in all bursts alike, and by the second in each alone.
  constexpr double kSharedError = 0.01;
  constexpr double kOwnError = 0.0003;
  // A model may also be this far out at its ends alone, by a slope. If the overlaps were closed exactly, one
  // such error would move all the bursts up and down by turns.
  constexpr double kEndError = 0.0007;

  // The overlaps are taken one at a time, as in a Kalman filter, which needs no matrix to be inverted.
  const std::size_t count = bursts_.size();
  std::vector<std::vector<double>> covariance(count, std::vector(count, kSharedError * kSharedError));
  for (std::size_t k = 0; k < count; ++k) {
    if (bursts_[k].source == AlignedBurst::Source::fitted)
      covariance[k][k] += std::pow(bursts_[k].sigma, 2) + kOwnError * kOwnError;
  }
  bool any = false;
  for (const BurstOverlap& overlap : overlaps) {
    if (std::isnan(overlap.misregistration)) continue;
    any = true;
    // The two centroids are nearly opposite, so an overlap shows the mean of its bursts' errors.
    const auto upper = static_cast<std::size_t>(overlap.upper_burst);
    std::vector<double> shared(count);
    for (std::size_t k = 0; k < count; ++k) shared[k] = (covariance[k][upper] + covariance[k][upper + 1]) / 2;
    const double variance = (shared[upper] + shared[upper + 1]) / 2 + std::pow(overlap.sigma, 2) +
                            kEndError * kEndError + std::pow(bursts_[upper].sigma, 2) +
                            std::pow(bursts_[upper + 1].sigma, 2);
    const double left =
        overlap.misregistration - (bursts_[upper].correction + bursts_[upper + 1].correction) / 2;
    for (std::size_t k = 0; k < count; ++k) {
      bursts_[k].correction += shared[k] / variance * left;
      for (std::size_t m = 0; m < count; ++m) covariance[k][m] -= shared[k] * shared[m] / variance;
    }
  }
  for (std::size_t k = 0; any && k < count; ++k) {
    AlignedBurst& burst = bursts_[k];
    if (burst.source != AlignedBurst::Source::fitted) {
      burst.correction = 0;
      continue;
    }
    burst.sigma = std::sqrt(std::max(covariance[k][k], 0.0));
    for (ModelTerm& term : burst.model.terms)
      term.coefficient.down += term.row_power + term.col_power == 0 ? burst.correction : 0;
  }
}

Offset BurstModels::at(std::size_t k, Point p) const {
  if (bursts_[k].source == AlignedBurst::Source::none) return {NAN, NAN};
  const std::size_t lender = lenders_[k];
  const Point within{p.row - static_cast<double>(bursts_[lender].first_row), p.col};
  const double step = lender == k ? 0 : timing_offset(k).value_or(0) - timing_offset(lender).value_or(0);
  return {lattice_at(surfaces_[lender].down, within).down + bursts_[lender].correction + step,
          lattice_at(surfaces_[lender].across, within).across};
}

Field BurstModels::lattice() const {
  Size step = reference_;
  for (const Surfaces& own : surfaces_) {
    for (const Grid& grid : {own.down.grid, own.across.grid}) {
      if (grid.count.area() > 0)
        step = {std::min(step.rows, grid.step.rows), std::min(step.cols, grid.step.cols)};
    }
  }
  const Size count{ceil_div(reference_.rows - 1, step.rows) + 1,
                   ceil_div(reference_.cols - 1, step.cols) + 1};
  Field field{{count, {0, 0}, step, {1, 1}}, std::vector<Match>(count.area())};
  parallel_for(count.area(), [&](Index k) {
    const Point node = field.grid.centre(k / count.cols, k % count.cols);
    const Offset offset = at(bursts::burst_of(swaths_.reference->bursts, node.row), node);
    field.matches[k] = {.down = static_cast<float>(offset.down),
                        .across = static_cast<float>(offset.across),
                        .status = std::isnan(offset.down) ? Status::no_data : Status::measured};
  });
  return field;
}

Model BurstModels::combined() const {
  Model all = bursts_.size() == 1 ? bursts_[0].model : Model{};
  all.field = lattice();
  if (bursts_.size() == 1) return all;
  Support& support = all.support;
  double errors = 0;
  for (const AlignedBurst& burst : bursts_) {
    if (burst.source != AlignedBurst::Source::fitted) continue;
    const Model& own = burst.model;
    if (std::pair(own.type, own.degree) > std::pair(all.type, all.degree))
      std::tie(all.type, all.degree, all.knot_spacing) = std::tie(own.type, own.degree, own.knot_spacing);
    all.inliers += own.inliers;
    all.coverage += own.coverage * static_cast<double>(burst.rows);
    const double share =
        static_cast<double>(own.inliers) / static_cast<double>(std::max<Index>(all.inliers, 1));
    const auto pool = [share](Offset& pooled, Offset more) {
      pooled = {std::sqrt(std::lerp(pooled.down * pooled.down, more.down * more.down, share)),
                std::sqrt(std::lerp(pooled.across * pooled.across, more.across * more.across, share))};
    };
    pool(all.residual, own.residual);
    pool(all.expected, own.expected);
    support.independent += own.support.independent;
    support.agreeing += own.support.agreeing;
    support.detached += own.support.detached;
    support.chance = std::min(support.chance, own.support.chance);
    support.confirmed = support.confirmed || own.support.confirmed;
    if (std::isnan(own.support.error)) continue;
    support.held_out += own.support.held_out;
    support.predicted += own.support.predicted;
    errors += own.support.error * static_cast<double>(own.support.held_out);
  }
  all.coverage /= static_cast<double>(reference_.rows);
  if (support.held_out > 0) support.error = errors / static_cast<double>(support.held_out);
  return all;
}

std::vector<AlignedBurst> BurstModels::bursts() const {
  std::vector<AlignedBurst> all = bursts_;
  for (std::size_t k = 0; k < all.size(); ++k) {
    all[k].offset = at(k, {static_cast<double>(2 * all[k].first_row + all[k].rows - 1) / 2,
                           static_cast<double>(reference_.cols - 1) / 2});
  }
  return all;
}

}  // namespace subpix
