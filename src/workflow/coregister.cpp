#include "subpix/workflow/coregister.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "workflow/inputs/inputs.h"
#include "workflow/run/figures.h"
#include "workflow/run/protection.h"
#include "workflow/run/reporting.h"
#include "workflow/run/resumable_output.h"
#include "workflow/summaries/bursts.h"
#include "workflow/summaries/jobs.h"

namespace subpix::workflow {
namespace {

/// The job's progress has come this far when it has its model.
constexpr double kMeasuringShare = 0.8;

class CoregisterWorkflow {
 public:
  CoregisterWorkflow(CoregisterRequest& request, Run& run)
      : request_(request), run_(run), budget_(run.execution()) {}

  [[nodiscard]] SummaryOf<CoregisterResult> execute() {
    std::vector<std::string> outputs = io::image_files(request_.output);
    outputs.insert(outputs.end(), {request_.field_output.path(), request_.model_output.path()});
    outputs.insert(outputs.end(), {request_.report.page, request_.report.preview});
    check_outputs(outputs, request_.overwrite);
    reserve_field(budget_, request_.matching.prior);
    MatchingInputs inputs = open_matching(request_.matching, request_.pair);
    const auto& reference = inputs.pair.reference;
    const auto& secondary = inputs.pair.secondary;
    const InterpolationInputs interpolation = open_interpolation(request_.interpolation, *secondary, inputs);
    protect_inputs(outputs, inputs.frames);
    const Picture picture(request_.pair.secondary, *secondary,
                          request_.pair.secondary_only.over(request_.pair.both), true);
    io::ImageHeader header = picture.header(reference->frame());
    header.settings = settings_of(run_);
    const io::FieldHeader field = field_header(OffsetsPlan(header.info.size, request_.matching.options),
                                               request_.matching, request_.pair, inputs.pair);
    if (request_.report.any()) {
      reserve_report(budget_, field.grid.count, false);
      results_.capture(request_.output);
      results_.capture(request_.field_output);
    }
    run_.decode_while_gpu_starts({reference.get(), secondary.get()});
    run_.begin_writing();
    ReportWriter reporter(run_, request_.report, request_.overwrite);
    const ResumableOutput work(run_, request_.output, inputs.frames, request_.resume, request_.overwrite);
    CoregisterResult result;
    try {
      result = align(inputs, picture, header, field, interpolation, work);
    } catch (const NoAlignment& failure) {
      if (request_.report.any()) report_failure(reporter, failure);
      throw;
    }

    SummaryDraft summary = summarise_image(request_.output.name, header);
    summary.json["offsets"] = add_windows(summary, field, result.offsets);
    summary.json["offsets"]["chosen"] = add_choices(summary, result.offsets.choices);
    summary.json["offsets"]["device"] = to_string(result.offsets.device);
    add_model(summary, result.model, result.offsets, request_.model.type);
    add_aligned_bursts(summary, result);
    if (const auto& coherence = result.coherence) {
      summary.add_line("coherence",
                       fmt::format("{:.3f} before, {:.3f} after", coherence->before, coherence->after));
      summary.json["coherence"] = {{"before", coherence->before}, {"after", coherence->after}};
    }
    add_resampling(summary, header, interpolation.options, result.resampled, run_.seconds());
    // A GPU that the request names starts with the run, and one that is chosen starts when matching does.
    summary.json["start_up_seconds"] = std::max(run_.gpu_start_seconds(), result.offsets.start_up_seconds);
    if (result.offsets.device != result.resampled.front().device)
      summary.add_line("offsets' device", in_words(result.offsets.device, result.offsets.threads));
    summary.add_regridded(inputs.regridded);
    summary.add_axes(inputs.frames);
    summary.warn_of_inputs(inputs.warnings);
    work.finish(summary);
    summary.verdict.headline = fmt::format(
        "{} was aligned with {}, leaving residuals of {}.", layer_name(request_.pair.secondary.name),
        layer_name(request_.pair.reference.name), in_words(result.model.residual, 3));
    reporter.write(title_of(request_.pair), summary, [&](report::Report& report, report::Sampler& sampler) {
      const ImageOptions matched = request_.pair.secondary_only.over(request_.pair.both);
      const report::Layer aligned = layer_of(request_.output.name, results_.bands(request_.output),
                                             in_colour(header) && !matched.band, matched.band.value_or(1));
      draw_alignment(report,
                     {shown_reference(request_.pair),
                      {request_.pair.secondary, matched},
                      aligned,
                      inputs.pair.reference->frame(),
                      true,
                      request_.pair.ignore_georeferencing},
                     sampler);
      draw_residuals(report, result.model, sampler);
      draw_bursts(report, result.resampled.front(), inputs.pair.secondary->info().size, &result);
    });
    return summary.finished(std::move(result));
  }

 private:
  void draw_residuals(report::Report& report, const Model& model, report::Sampler& sampler) {
    const io::FieldFile measured = results_.field(request_.field_output);
    const Size size = measured.header.reference_size;
    io::Input fitted("the model");
    auto file = std::make_shared<io::FieldFile>(io::FieldFile{measured.header, model.field});
    file->header.grid = model.field.grid;
    fitted.field = file;
    report::add_residuals(report, measured.field, *io::open_offsets(fitted, size), size, sampler);
  }

  /// Writes a report of the measured field, which shows why the pair was not aligned.
  void report_failure(ReportWriter& reporter, const NoAlignment& failure) {
    const io::FieldFile measured = results_.field(request_.field_output);
    SummaryDraft summary("");
    add_saved_windows(summary, measured);
    summary.verdict.level = report::Verdict::Level::failed;
    summary.verdict.headline = fmt::format("The pair was not aligned: {}.", failure.what());
    reporter.write(title_of(request_.pair), summary, [&](report::Report& report, report::Sampler& sampler) {
      draw_field(report, measured, shown_reference(request_.pair), sampler);
    });
  }

  [[nodiscard]] CoregisterResult align(const MatchingInputs& inputs, const Picture& picture,
                                       const io::ImageHeader& header, io::FieldHeader described,
                                       const InterpolationInputs& interpolation,
                                       const ResumableOutput& work) const {
    const OpenedPair& pair = inputs.pair;
    io::ImageWriter image(work.output(), header, request_.overwrite);
    std::optional<io::FieldWriter> field;
    std::optional<io::FieldWriter> model;
    if (!request_.field_output.empty()) field.emplace(request_.field_output, described, request_.overwrite);
    // The model's grid is not known yet, but a name that cannot be written should show now.
    if (!request_.model_output.empty()) model.emplace(request_.model_output, described, request_.overwrite);
    std::vector<Transfer> transfers;
    for (const io::Raster* band : picture.bands())
      transfers.push_back({band, &image.band(static_cast<int>(transfers.size()))});
    // A secondary on another grid is resampled afterwards, once, from its own pixels.
    const std::span<const Transfer> direct(transfers.data(), pair.regridded ? 0 : transfers.size());

    CoregisterResult result;
    try {
      result = coregister(
          *pair.reference, pair.matched(), direct, {inputs.options, request_.model, interpolation.options},
          budget_.remaining(),
          {inputs.mask.get(), inputs.prior.get(), pair.regridded ? nullptr : interpolation.doppler.get(),
           field ? &*field : nullptr, run_.progress(), inputs.search.get(), work.journal("offsets"),
           pair.reference->frame().swath, pair.matched_swath()});
    } catch (const NoAlignment& failure) {
      if (field) field->commit();  // The field shows why there is no model.
      work.discard();
      const bool pinned =
          request_.model.type != ModelType::automatic && request_.model.type != ModelType::rubbersheet;
      throw NoAlignment(
          fmt::format("{}. The images may be unrelated, or need {}a wider `search` or a larger `window`",
                      failure.what(), pinned ? "`model=auto`, " : ""));
    }
    if (pair.regridded) resample_from_other_grid(pair, transfers, interpolation, result);
    if (model) {
      described.grid = result.model.field.grid;
      described.filled_band = described.coherent_band = false;
      described.merged_windows.clear();
      described.settings.emplace_back("model", model_in_words(result.model));
      for (const auto& note : io::choice_notes(settings(result.offsets.choices))) {
        if (note.first == "CHOSEN_SEAMS") described.notes.push_back(note);
      }
      model.emplace(request_.model_output, described, request_.overwrite)
          .write(0, result.model.field.matches);
      model->commit();
    }
    if (field) field->commit();
    image.commit();
    return result;
  }

  void resample_from_other_grid(const OpenedPair& pair, std::span<const Transfer> transfers,
                                const InterpolationInputs& interpolation, CoregisterResult& result) const {
    const FieldWarp model(result.model.field, {}, result.offsets.choices.seams);
    ResamplePlan plan(pair.reference->info().size, interpolation.options, budget_.remaining());
    const auto share = [&](std::size_t done) {
      return std::lerp(kMeasuringShare, 1, static_cast<double>(done) / static_cast<double>(transfers.size()));
    };
    for (const auto& [band, sink] : transfers) {
      const io::RegriddedWarp composed =
          pair.relation.regridding->compose(*band, model.warp(), interpolation.options.kernel.type);
      const std::size_t done = result.resampled.size();
      result.resampled.push_back(
          plan.run(*composed.source, composed.warp, *sink,
                   {interpolation.doppler.get(), run_.progress(share(done), share(done + 1)),
                    is_complex(pair.secondary->info().type) ? pair.secondary.get() : nullptr,
                    pair.secondary->frame().swath}));
    }
  }

  CoregisterRequest& request_;
  Run& run_;
  MemoryBudget budget_;
  ResultReader results_;
};

}  // namespace

SummaryOf<CoregisterResult> run(const CoregisterRequest& request, const Observer& observer) {
  return perform("coregister", request, observer,
                 [](CoregisterRequest& own, Run& run) { return CoregisterWorkflow(own, run).execute(); });
}

}  // namespace subpix::workflow
