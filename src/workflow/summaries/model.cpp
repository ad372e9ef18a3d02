#include "workflow/summaries/jobs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace subpix::workflow {
namespace {

// Radar coherence suffers from a misfit of about a tenth of a pixel.
constexpr double kNotableMisfit = 0.1;
// If held-out windows are missed by this median, in pixels, a corner may be a pixel or more out.
constexpr double kNotableMiss = 0.2;
constexpr double kNotableCoverage = 0.9;
// A model that fits or predicts a smaller share of the matches than this is wrong somewhere, or they are.
constexpr double kNotableShare = 0.9;

bool notably_few(Index count, Index total) {
  return static_cast<double>(count) < kNotableShare * static_cast<double>(total);
}

/// Says how the model did on windows that it was not fitted to.
void add_support(SummaryDraft& summary, const Support& support) {
  if (support.confirmed) {
    const std::string predicted = fmt::format(
        "{} of {} held-out matches predicted, with a median error of {:.3f} px",
        with_share(support.predicted, support.held_out), grouped(support.held_out), support.error);
    summary.add_line("support", predicted);
    summary.verdict.measured.push_back(fmt::format("The model is far beyond chance: {}.", predicted));
  } else {
    summary.add_line("support", "too few independent windows to test the model against chance");
    summary.verdict.lower_to(report::Verdict::Level::unjudged);
    summary.verdict.advice.emplace_back(
        "The windows agree, but too few are independent to rule out chance. A smaller `window` gives more.");
  }
  summary.json["model"]["support"] = {{"held_out", support.held_out},   {"predicted", support.predicted},
                                      {"error", support.error},         {"independent", support.independent},
                                      {"agreeing", support.agreeing},   {"chance", support.chance},
                                      {"confirmed", support.confirmed}, {"detached", support.detached}};
}

/// Any of these keeps the verdict from being "Good".
void warn_of_model(SummaryDraft& summary, const Model& model, const OffsetsSummary& offsets,
                   ModelType wanted) {
  const Index measured = offsets.count(Status::measured);
  if (model.coverage < kNotableCoverage) {
    summary.warn(fmt::format("{:.0f}% of the scene has no inlier near, so the model is only inferred there",
                             100 * (1 - model.coverage)));
  }
  const auto misfits = [](double residual, double expected) {
    return residual > std::max(3 * expected, kNotableMisfit);
  };
  if (misfits(model.residual.down, model.expected.down) ||
      misfits(model.residual.across, model.expected.across)) {
    summary.warn(fmt::format("the model leaves far more than the offsets' own error; try {}",
                             wanted == ModelType::automatic || wanted == ModelType::rubbersheet
                                 ? "a smaller `window` and `step`"
                                 : "`model=auto`"));
  }
  const Support& support = model.support;
  if (notably_few(model.inliers, measured)) {
    summary.warn(fmt::format(
        "the model fits only {} of the {} measured windows; the rest are false matches, or motion that it "
        "does not follow",
        with_share(model.inliers, measured), grouped(measured)));
  } else if (support.confirmed && notably_few(support.predicted, support.held_out)) {
    summary.warn(fmt::format(
        "the model predicts only {} of {} matches that it was not fitted to, so it may be wrong in places",
        with_share(support.predicted, support.held_out), grouped(support.held_out)));
  }
  // Windows that all took the same wrong repeat of a pattern agree as well as right ones do.
  if (const Index ambiguous = offsets.count(Status::ambiguous); ambiguous > model.inliers) {
    summary.warn(
        fmt::format("more windows are ambiguous ({}) than fit the model ({}), so it may follow the wrong "
                    "repeat of a pattern",
                    grouped(ambiguous), grouped(model.inliers)));
  }
  // The model's edges and holes are bridged no better than a held-out window is.
  if (support.confirmed && model.type == ModelType::rubbersheet &&
      support.error > std::max(3 * std::hypot(model.expected.down, model.expected.across), kNotableMiss)) {
    summary.warn(fmt::format(
        "the motion changes so fast that the model misses held-out windows by {:.2f} px, and may be further "
        "out at the image's edges and in holes; try a smaller `window` and `step`",
        support.error));
  }
  if (support.detached > 0 && model.type == ModelType::rubbersheet) {
    summary.warn(fmt::format(
        "the model tears the scene to follow {} windows that jump away from the rest; unless a block really "
        "moved there, use `model=affine`",
        grouped(support.detached)));
  }
}

}  // namespace

Json terms_as_json(const std::vector<ModelTerm>& terms) {
  Json all = Json::array();
  for (const auto& [row_power, col_power, coefficient] : terms) {
    all.push_back({{"row_power", row_power},
                   {"col_power", col_power},
                   {"down", coefficient.down},
                   {"across", coefficient.across}});
  }
  return all;
}

std::string model_in_words(const Model& model) {
  if (model.type == ModelType::polynomial) return fmt::format("polynomial of degree {}", model.degree);
  if (model.type != ModelType::rubbersheet) return std::string(to_string(model.type));
  return fmt::format("rubbersheet, knots {:g}x{:g} px apart", model.knot_spacing.down,
                     model.knot_spacing.across);
}

void add_model(SummaryDraft& summary, const Model& model, const OffsetsSummary& offsets, ModelType wanted) {
  const Index measured = offsets.count(Status::measured);
  summary.add_line("model", model_in_words(model));
  summary.verdict.measured.insert(
      summary.verdict.measured.begin(),
      fmt::format("The model ({}) fits {} of the {} measured windows. Their error bars alone would leave {}.",
                  model_in_words(model), with_share(model.inliers, measured), grouped(measured),
                  in_words(model.expected, 3)));
  summary.add_line("inliers", with_share(model.inliers, measured));
  summary.add_line("coverage", fmt::format("{:.0f}% of the scene is near an inlier", 100 * model.coverage));
  summary.add_line("residual",
                   fmt::format("{} (the error bars give {:.3f}, {:.3f})", in_words(model.residual, 3),
                               model.expected.down, model.expected.across));
  summary.json["model"] = {
      {"type", to_string(model.type)},
      {"degree", model.degree},
      {"terms", terms_as_json(model.terms)},
      {"knot_spacing", model.type == ModelType::rubbersheet ? to_json(model.knot_spacing) : Json()},
      {"inliers", model.inliers},
      {"coverage", model.coverage},
      {"residual", to_json(model.residual)},
      {"expected", to_json(model.expected)}};
  add_support(summary, model.support);
  warn_of_model(summary, model, offsets, wanted);
}

}  // namespace subpix::workflow
