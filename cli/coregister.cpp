#include "subpix/coregister.h"

#include <fmt/format.h>

#include "command.h"
#include "field_memory.h"
#include "figures.h"
#include "offsets_flags.h"
#include "offsets_summary.h"
#include "picture.h"
#include "progress.h"
#include "reporting.h"
#include "resample_flags.h"
#include "resample_summary.h"
#include "unfinished.h"

namespace subpix::cli {
namespace {

// Pixels. Radar coherence suffers from about a tenth.
constexpr double kNotableMisfit = 0.1;
// Pixels. The median miss of held-out windows from which a corner may be a pixel or more out.
constexpr double kNotableMiss = 0.2;
constexpr double kNotableCoverage = 0.9;
// A model that fits or predicts a smaller share of the matches than this is wrong somewhere, or they are.
constexpr double kNotableShare = 0.9;

std::string in_words(const Model& model) {
  if (model.type == ModelType::polynomial) return fmt::format("polynomial of degree {}", model.degree);
  if (model.type != ModelType::rubbersheet) return std::string(to_string(model.type));
  return fmt::format("rubbersheet, knots {:g}x{:g} px apart", model.knot_spacing.down,
                     model.knot_spacing.across);
}

Json to_json(const std::vector<ModelTerm>& terms) {
  Json all = Json::array();
  for (const auto& [row_power, col_power, coefficient] : terms) {
    all.push_back({{"row_power", row_power},
                   {"col_power", col_power},
                   {"down", coefficient.down},
                   {"across", coefficient.across}});
  }
  return all;
}

bool notably_few(Index count, Index total) {
  return static_cast<double>(count) < kNotableShare * static_cast<double>(total);
}

/// Says how the model did on windows that it was not fitted to.
void add_support(Summary& summary, const Support& support) {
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
        "The windows agree, but too few are independent to rule out chance. A smaller --window gives more.");
  }
  summary.json["model"]["support"] = {{"held_out", support.held_out},   {"predicted", support.predicted},
                                      {"error", support.error},         {"independent", support.independent},
                                      {"agreeing", support.agreeing},   {"chance", support.chance},
                                      {"confirmed", support.confirmed}, {"detached", support.detached}};
}

/// Any of these keeps the verdict from being "Good".
void warn_of_model(Summary& summary, const Model& model, const OffsetsSummary& offsets, ModelType wanted) {
  const Index measured = offsets.count(Status::measured);
  if (model.coverage < kNotableCoverage) {
    summary.warnings.push_back(
        fmt::format("{:.0f}% of the scene has no inlier near, so the model is only inferred there",
                    100 * (1 - model.coverage)));
  }
  const auto misfits = [](double residual, double expected) {
    return residual > std::max(3 * expected, kNotableMisfit);
  };
  if (misfits(model.residual.down, model.expected.down) ||
      misfits(model.residual.across, model.expected.across)) {
    summary.warnings.push_back(fmt::format("the model leaves far more than the offsets' own error; try {}",
                                           wanted == ModelType::automatic || wanted == ModelType::rubbersheet
                                               ? "a smaller --window and --step"
                                               : "--model auto"));
  }
  const Support& support = model.support;
  if (notably_few(model.inliers, measured)) {
    summary.warnings.push_back(fmt::format(
        "the model fits only {} of the {} measured windows; the rest are false matches, or motion that it "
        "does not follow",
        with_share(model.inliers, measured), grouped(measured)));
  } else if (support.confirmed && notably_few(support.predicted, support.held_out)) {
    summary.warnings.push_back(fmt::format(
        "the model predicts only {} of {} matches that it was not fitted to, so it may be wrong in places",
        with_share(support.predicted, support.held_out), grouped(support.held_out)));
  }
  // Windows that all took the same wrong repeat of a pattern agree as well as right ones do.
  if (const Index ambiguous = offsets.count(Status::ambiguous); ambiguous > model.inliers) {
    summary.warnings.push_back(
        fmt::format("more windows are ambiguous ({}) than fit the model ({}), so it may follow the wrong "
                    "repeat of a pattern",
                    grouped(ambiguous), grouped(model.inliers)));
  }
  // The model's edges and holes are bridged no better than a held-out window is.
  if (support.confirmed && model.type == ModelType::rubbersheet &&
      support.error > std::max(3 * std::hypot(model.expected.down, model.expected.across), kNotableMiss)) {
    summary.warnings.push_back(fmt::format(
        "the motion changes so fast that the model misses held-out windows by {:.2f} px, and may be further "
        "out at the image's edges and in holes; try a smaller --window and --step",
        support.error));
  }
  if (support.detached > 0 && model.type == ModelType::rubbersheet) {
    summary.warnings.push_back(fmt::format(
        "the model tears the scene to follow {} windows that jump away from the rest; unless a block really "
        "moved there, use --model affine",
        grouped(support.detached)));
  }
}

void add_model(Summary& summary, const Model& model, const OffsetsSummary& offsets, ModelType wanted) {
  const Index measured = offsets.count(Status::measured);
  summary.add_line("model", in_words(model));
  summary.verdict.measured.insert(
      summary.verdict.measured.begin(),
      fmt::format("The model ({}) fits {} of the {} measured windows. Their error bars alone would leave {}.",
                  in_words(model), with_share(model.inliers, measured), grouped(measured),
                  cli::in_words(model.expected, 3)));
  summary.add_line("inliers", with_share(model.inliers, measured));
  summary.add_line("coverage", fmt::format("{:.0f}% of the scene is near an inlier", 100 * model.coverage));
  summary.add_line("residual",
                   fmt::format("{} (the error bars give {:.3f}, {:.3f})", cli::in_words(model.residual, 3),
                               model.expected.down, model.expected.across));
  summary.json["model"] = {
      {"type", to_string(model.type)},
      {"degree", model.degree},
      {"terms", to_json(model.terms)},
      {"knot_spacing", model.type == ModelType::rubbersheet ? cli::to_json(model.knot_spacing) : Json()},
      {"inliers", model.inliers},
      {"coverage", model.coverage},
      {"residual", cli::to_json(model.residual)},
      {"expected", cli::to_json(model.expected)}};
  add_support(summary, model.support);
  warn_of_model(summary, model, offsets, wanted);
}

class CoregisterCommand final : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {"coregister",
            "Align an image with a reference: offsets, a model, and resampling",
            "The output has REF's grid and all of SEC's bands; --band chooses the one that is matched. If "
            "the offsets support no model, no image is written, and the exit status is 1.",
            {"subpix coregister before.tif after.tif -o aligned.tif --report aligned.html"}};
  }

  void declare(Flags& flags) override {
    using enum ModelType;
    flags.add_output(output_, "SEC on REF's grid. A .tif gives GeoTIFF, and other names ENVI");
    flags.add("--save-field", "FILE", field_file_, "Also write the measured offsets");
    flags.add("--save-model", "FILE", model_file_, "Also write the model, as a field that resample takes");
    report_.declare(flags, "the result");
    declare_resume(flags, resume_);
    flags.group("Model");
    flags.add_choice("--model", {automatic, shift, affine, polynomial, rubbersheet}, model_.type,
                     "auto takes the simplest that the offsets support");
    flags.add("--degree", "N", model_.degree, "The polynomial's, from 2 to 5");
    offsets_.declare(flags);
    resample_.declare(flags);
    pair_.declare(flags);
  }

  [[nodiscard]] Summary run(const Common& common) override {
    std::vector<std::string> outputs = io::image_files(output_);
    outputs.insert(outputs.end(), {field_file_.path(), model_file_.path()});
    report_.add_to(outputs);
    check_outputs(outputs, common.overwrite);
    const Stopwatch stopwatch;
    execution_ = besides_field(common.execution, offsets_.prior_file);
    OffsetsInputs inputs = offsets_.open(pair_);
    const auto& [reference, secondary] = inputs.pair;
    const auto doppler = resample_.open(*secondary, inputs);
    protect_inputs(outputs, inputs.frames);
    const Picture picture(pair_.secondary, *secondary, pair_.secondary_only.over(pair_.both), true);
    io::ImageHeader header = picture.header(reference->frame());
    header.settings = settings_of(*common.given);
    const io::FieldHeader field =
        offsets_.header(OffsetsPlan(header.info.size, offsets_.options), pair_, inputs.pair);
    if (report_.any()) {
      execution_ = besides_report(execution_, field.grid.count, false);
      results_.watch(output_);
      results_.watch(field_file_);
    }
    ProgressMeter meter(common.quiet, common.progress);
    ReportWriter reporter(report_, common, meter.callback(1, 1));
    const Unfinished work(common, resume_, output_, inputs.frames);
    CoregisterResult result;
    try {
      result = align(inputs, picture, header, field, doppler.get(), common, work, meter.callback());
    } catch (const NoAlignment& failure) {
      if (report_.any()) report_failure(reporter, failure);
      throw;
    }

    Summary summary = summarise_image(output_.name, header);
    summary.json["offsets"] = add_windows(summary, field, result.offsets);
    summary.json["offsets"]["chosen"] = add_choices(summary, result.offsets.choices);
    summary.json["offsets"]["device"] = to_string(result.offsets.device);
    add_model(summary, result.model, result.offsets, model_.type);
    if (const auto& coherence = result.coherence) {
      summary.add_line("coherence",
                       fmt::format("{:.3f} before, {:.3f} after", coherence->before, coherence->after));
      summary.json["coherence"] = {{"before", coherence->before}, {"after", coherence->after}};
    }
    add_resampling(summary, header, resample_.options, result.resampled, stopwatch.seconds());
    if (result.offsets.device != result.resampled.front().device)
      summary.add_line("offsets' device", cli::in_words(result.offsets.device, result.offsets.threads));
    add_axes(summary, inputs.frames);
    summary.warn_first(inputs.warnings);
    work.finish(summary);
    summary.verdict.headline =
        fmt::format("{} was aligned with {}, leaving residuals of {}.", layer_name(pair_.secondary.name),
                    layer_name(pair_.reference.name), cli::in_words(result.model.residual, 3));
    reporter.write(title_of(pair_), summary, [&](report::Report& report, report::Sampler& sampler) {
      const ImageFlags flags = pair_.secondary_only.over(pair_.both);
      const report::Layer aligned = layer_of(output_.name, results_.bands(output_),
                                             in_colour(header) && !flags.band, flags.band.value_or(1));
      draw_alignment(
          report,
          {shown_reference(pair_), {pair_.secondary, flags}, aligned, inputs.pair.reference->frame(), true},
          sampler);
      draw_residuals(report, result.model, sampler);
    });
    return summary;
  }

 private:
  void draw_residuals(report::Report& report, const Model& model, report::Sampler& sampler) {
    const io::FieldFile measured = results_.field(field_file_);
    const Size size = measured.header.reference_size;
    io::Input fitted("the model");
    auto file = std::make_shared<io::FieldFile>(io::FieldFile{measured.header, model.field});
    file->header.grid = model.field.grid;
    fitted.field = file;
    report::add_residuals(report, measured.field, *io::open_offsets(fitted, size), size, sampler);
  }

  /// The field shows why.
  void report_failure(ReportWriter& reporter, const NoAlignment& failure) {
    const io::FieldFile measured = results_.field(field_file_);
    Summary summary("");
    add_saved_windows(summary, measured);
    summary.verdict.level = report::Verdict::Level::failed;
    summary.verdict.headline = fmt::format("The pair was not aligned: {}.", failure.what());
    reporter.write(title_of(pair_), summary, [&](report::Report& report, report::Sampler& sampler) {
      draw_field(report, measured, shown_reference(pair_), sampler);
    });
  }

  [[nodiscard]] CoregisterResult align(const OffsetsInputs& inputs, const Picture& picture,
                                       const io::ImageHeader& header, io::FieldHeader described,
                                       const ImageSource* doppler, const Common& common,
                                       const Unfinished& work, const Progress& progress) const {
    const auto& [reference, secondary] = inputs.pair;
    io::ImageWriter image(work.output(), header, common.overwrite);
    std::optional<io::FieldWriter> field;
    std::optional<io::FieldWriter> model;
    if (!field_file_.empty()) field.emplace(field_file_, described, common.overwrite);
    // The model's grid is not known yet, but a name that cannot be written should show now.
    if (!model_file_.empty()) model.emplace(model_file_, described, common.overwrite);
    std::vector<Transfer> transfers;
    for (const io::Raster* band : picture.bands())
      transfers.push_back({band, &image.band(static_cast<int>(transfers.size()))});

    CoregisterResult result;
    try {
      result = coregister(*reference, *secondary, transfers, {offsets_.options, model_, resample_.options},
                          execution_,
                          {inputs.mask.get(), inputs.prior.get(), doppler, field ? &*field : nullptr,
                           progress, inputs.search.get(), work.journal("offsets")});
    } catch (const NoAlignment& failure) {
      if (field) field->commit();  // It shows why.
      work.discard();
      const bool pinned = model_.type != ModelType::automatic && model_.type != ModelType::rubbersheet;
      throw NoAlignment(
          fmt::format("{}. The images may be unrelated, or need {}a wider --search or a larger --window",
                      failure.what(), pinned ? "--model auto, " : ""));
    }
    if (model) {
      described.grid = result.model.field.grid;
      described.filled_band = described.coherent_band = false;
      described.merged_windows.clear();
      described.settings.emplace_back("model", in_words(result.model));
      model.emplace(model_file_, described, common.overwrite).write(0, result.model.field.matches);
      model->commit();
    }
    if (field) field->commit();
    image.commit();
    return result;
  }

  PairFlags pair_;
  OffsetsFlags offsets_;
  ModelOptions model_;
  Execution execution_;
  ResampleFlags resample_;
  io::Output output_;
  bool resume_ = false;
  io::Output field_file_;
  io::Output model_file_;
  ReportNames report_;
  Results results_;
};

}  // namespace

std::unique_ptr<Command> coregister_command() {
  return std::make_unique<CoregisterCommand>();
}

}  // namespace subpix::cli
