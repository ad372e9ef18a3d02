#include "subpix/workflow/offsets.h"

#include <deque>
#include <filesystem>

#include "subpix/io/dates.h"
#include "workflow/inputs/inputs.h"
#include "workflow/run/figures.h"
#include "workflow/run/protection.h"
#include "workflow/run/reporting.h"
#include "workflow/run/resumable_output.h"
#include "workflow/schema/builder.h"
#include "workflow/summaries/jobs.h"

namespace subpix::workflow {
namespace {

/// Returns such as "field-32.tif" or "field-32x96.tif" for "field.tif".
std::string name_for_window(const std::string& name, Size window) {
  std::filesystem::path path(name);
  if (!name.empty())
    path.replace_filename(path.stem().string() + "-" + to_string(value_of(window)) +
                          path.extension().string());
  return path;
}

/// The outputs of one field.
struct FieldOutputs {
  Size window;
  io::Output field;
  ReportNames report;
};

std::vector<FieldOutputs> outputs_of(const OffsetsRequest& request) {
  const OffsetsOptions& options = request.matching.options;
  if (!request.unmerged) return {{options.window, request.output, request.report}};
  if (options.larger_windows.empty())
    throw OptionError("unmerged", "needs several window sizes, such as `window=32,64,128`");
  std::vector<Size> windows = options.larger_windows;
  windows.insert(windows.begin(), options.window);
  std::vector<FieldOutputs> outputs;
  outputs.reserve(windows.size());
  for (const Size window : windows) {
    outputs.push_back(
        {window,
         {name_for_window(request.output.name, window), request.output.store},
         {name_for_window(request.report.page, window), name_for_window(request.report.preview, window)}});
  }
  return outputs;
}

std::optional<VelocityOptions> velocity_options(const MotionRequest& request, const Schema& schema,
                                                const OpenedPair& pair) {
  if (!request.dates && !request.interval) {
    for (const char* name : {"true-north", "velocity-unit"})
      refuse_option(schema, name, "velocities need `dates` or `interval`");
    return std::nullopt;
  }
  if (request.dates && request.interval) throw InputError("give either `dates` or `interval`, not both");
  double seconds = request.interval.value_or(0);
  if (const auto& dates = request.dates) {
    seconds = std::chrono::duration<double>(*io::parse_date(dates->back()) - *io::parse_date(dates->front()))
                  .count();
    if (seconds == 0)
      throw OptionError("dates", "the two are the same, so the interval is zero; add the times of day");
  }
  with_option_context(request.dates ? "dates" : "interval",
                      [&] { io::require_ground(pair.reference->frame(), pair.secondary->frame()); });
  return VelocityOptions{seconds, request.velocity_unit};
}

class OffsetsWorkflow {
 public:
  OffsetsWorkflow(OffsetsRequest& request, Run& run) : request_(request), run_(run) {}

  [[nodiscard]] SummaryOf<OffsetsSummary> execute() {
    std::vector<FieldOutputs> outputs = outputs_of(request_);
    std::vector<std::string> paths;
    for (FieldOutputs& each : outputs) {
      paths.insert(paths.end(), {each.field.path(), each.report.page, each.report.preview});
      if (request_.report.any()) results_.capture(each.field);
    }
    check_outputs(paths, request_.overwrite);
    open(/*whole_grid=*/true);
    protect_inputs(paths, inputs_.frames);

    run_.begin_writing();
    std::deque<ReportWriter> reporters;
    if (request_.report.any()) {
      MemoryBudget budget(run_.execution());
      reserve_report(budget, plan_->grid().count, derives_motion());
      for (const FieldOutputs& each : outputs) reporters.emplace_back(run_, each.report, request_.overwrite);
    }
    const ResumableOutput work(run_, request_.unmerged ? request_.output : outputs.front().field,
                               inputs_.frames, request_.resume, request_.overwrite);
    extras_.journal = work.journal("offsets");
    std::vector<SummaryDraft> parts =
        request_.unmerged
            ? write_each_size(outputs)
            : std::vector{derives_motion() ? write_motion(work.output()) : stream(work.output())};
    parts.front().add_regridded(inputs_.regridded);
    parts.front().add_axes(inputs_.frames);
    parts.front().warn_of_inputs(inputs_.warnings);
    work.finish(parts.front());
    request_.plan_cache
        .reset();  // A report's buffers take the place of the plan's, unless the caller keeps those.
    for (std::size_t k = 0; k < reporters.size(); ++k) {
      reporters[k].write(
          title_of(request_.pair), parts[k], [&](report::Report& report, report::Sampler& sampler) {
            draw_field(report, results_.field(outputs[k].field), shown_reference(request_.pair), sampler);
          });
    }
    return (request_.unmerged ? joined(parts, outputs) : parts.front()).finished(result_);
  }

  [[nodiscard]] std::string answer(std::string_view message) {
    open(/*whole_grid=*/false);
    return plan_->answer(message, *inputs_.pair.reference, inputs_.pair.matched(), extras_);
  }

 private:
  /// Opens the inputs and makes the plan.
  void open(bool whole_grid) {
    MemoryBudget budget(run_.execution());
    reserve_field(budget, request_.matching.prior);
    inputs_ = open_matching(request_.matching, request_.pair);
    open_motion();
    const OffsetsOptions& options = inputs_.options;
    const Size size = inputs_.pair.reference->info().size;
    if (request_.unmerged || derives_motion()) {
      const OffsetsPlan trial(size, options);
      const Index windows = (request_.unmerged ? std::ssize(trial.grids()) : 1) * trial.grid().count.area();
      budget.reserve(windows * io::MotionWriter::window_bytes(motion_), "holding the whole field");
    }
    if (whole_grid)
      run_.decode_while_gpu_starts({inputs_.pair.reference.get(), inputs_.pair.secondary.get()});
    const double before_plan = run_.seconds();
    if (!request_.plan_cache) request_.plan_cache = std::make_shared<PlanCache>();
    plan_ = &request_.plan_cache->get(size, options, budget.remaining());
    planning_seconds_ = run_.seconds() - before_plan;
    extras_ = {.mask = inputs_.mask.get(),
               .prior = inputs_.prior.get(),
               .progress = run_.progress(),
               .search = inputs_.search.get(),
               .cluster = request_.cluster,
               .reference_swath = inputs_.pair.reference->frame().swath,
               .secondary_swath = inputs_.pair.matched_swath()};
  }

  void open_motion() {
    const MotionRequest& motion = request_.motion;
    motion_.velocity = velocity_options(motion, run_.schema(), inputs_.pair);
    motion_.north = motion.true_north ? io::North::geodetic : io::North::map;
    if (motion_.velocity) motion_.north = io::north_of(inputs_.pair.reference->frame(), motion_.north);
    if (motion.strain) motion_.strain = StrainOptions{motion.strain_options.reach, true};
    if (!motion.strain) refuse_option(run_.schema(), "strain-reach", "has no effect without `strain`");
    if (!motion.stable.empty())
      stable_ = inputs_.open_mask("stable", motion.stable, inputs_.pair.reference->frame());
    motion_.stable = stable_.get();
  }

  [[nodiscard]] bool derives_motion() const { return motion_.velocity || motion_.strain || stable_; }

  void measure(FieldSink& merged) {
    // The GPU has been starting since the run began. The plan counts what passed while it was made.
    const double early_start_up = std::max(run_.gpu_start_seconds() - planning_seconds_, 0.0);
    result_ = plan_->run(*inputs_.pair.reference, inputs_.pair.matched(), merged, extras_);
    result_.start_up_seconds += early_start_up;
  }

  [[nodiscard]] io::FieldHeader header_for(const Grid& grid) const {
    io::FieldHeader header = field_header(*plan_, request_.matching, request_.pair, inputs_.pair);
    if (request_.unmerged) {
      header.grid = grid;
      header.merged_windows.clear();
    }
    for (const Option& option : run_.schema()) {
      // A reader needs these to understand the derived bands, so they are recorded even at their defaults.
      const bool needed = option.group == kMotionGroup && derives_motion();
      // The header already says how each image was read.
      const bool reading =
          option.group.empty() || find_option(run_.schema(), "reference-" + option.name) != nullptr;
      if (needed || (option.effect == Option::Effect::result && !reading && !option.given().empty()))
        record_once(option, header.settings);
    }
    return header;
  }

  /// Writes the plain field as it is measured, and so never holds it.
  [[nodiscard]] SummaryDraft stream(const io::Output& output) {
    const io::FieldHeader header = header_for(plan_->grid());
    io::FieldWriter writer(output, header, request_.overwrite);
    measure(writer);
    writer.commit();
    return summarise_offsets(output.name, header, result_, run_.seconds());
  }

  [[nodiscard]] SummaryDraft write_motion(const io::Output& output) {
    const io::FieldHeader header = header_for(plan_->grid());
    io::MotionWriter writer(output, header, motion_, request_.overwrite);
    measure(writer);
    const io::MotionSummary written = writer.commit();
    result_.median = written.field.median;
    SummaryDraft summary = summarise_offsets(output.name, header, result_, run_.seconds());
    add_motion(summary, header.grid, motion_, written);
    // A secondary that was already aligned has seams too, but no annotation and no steps.
    if (!result_.choices.seams.empty() && inputs_.pair.matched_swath()) {
      summary.warn(
          "the offsets down step by whole rows between bursts, which passes for motion; first align "
          "the secondary, by coregister with an affine model");
    }
    return summary;
  }

  [[nodiscard]] std::vector<SummaryDraft> write_each_size(const std::vector<FieldOutputs>& outputs) {
    const std::span<const Grid> grids = plan_->grids();
    std::deque<io::MotionWriter> writers;
    std::vector<FieldSink*> sinks(grids.size());
    for (std::size_t k = 0; k < grids.size(); ++k)
      sinks[k] =
          &writers.emplace_back(outputs.at(k).field, header_for(grids[k]), motion_, request_.overwrite);
    extras_.unmerged = sinks;
    DiscardingSink merged;
    measure(merged);

    OffsetsSummary own = result_;
    own.by_window.clear();
    own.deformed = own.grown = 0;
    std::vector<SummaryDraft> parts;
    for (std::size_t k = 0; k < grids.size(); ++k) {
      const io::MotionSummary written = writers[k].commit();
      own.windows = written.field.windows;
      own.filled = written.field.filled;
      own.coherent = written.field.coherent;
      own.median = written.field.median;
      own.reversed = written.field.reversed;
      SummaryDraft part = summarise_offsets(outputs[k].field.name, header_for(grids[k]), own, run_.seconds());
      add_motion(part, grids[k], motion_, written);
      part.json["window"] = to_json(grids[k].window);
      parts.push_back(std::move(part));
    }
    return parts;
  }

  [[nodiscard]] static SummaryDraft joined(const std::vector<SummaryDraft>& parts,
                                           const std::vector<FieldOutputs>& outputs) {
    SummaryDraft summary(std::to_string(parts.size()) + " window sizes, a file each");
    for (std::size_t k = 0; k < parts.size(); ++k) {
      summary.add_part(parts[k], "window " + to_string(value_of(outputs[k].window)));
      summary.json["fields"].push_back(parts[k].json);
    }
    summary.json["resumed"] = parts.front().json["resumed"];
    return summary;
  }

  OffsetsRequest& request_;
  Run& run_;
  ResultReader results_;
  MatchingInputs inputs_;
  std::unique_ptr<ImageSource> stable_;
  io::MotionOptions motion_;
  OffsetsPlan* plan_ = nullptr;  ///< The request's cache owns it.
  double planning_seconds_ = 0;
  OffsetsExtras extras_;
  OffsetsSummary result_;
};

}  // namespace

OffsetsPlan& PlanCache::get(Size reference, const OffsetsOptions& options, const Execution& execution) {
  const auto wanted = std::tuple(reference, options, execution.device, execution.threads, execution.memory);
  if (!plan_ || wanted != key_) plan_.emplace(reference, options, execution);
  key_ = wanted;
  return *plan_;
}

SummaryOf<OffsetsSummary> run(const OffsetsRequest& request, const Observer& observer) {
  return perform("offsets", request, observer,
                 [](OffsetsRequest& own, Run& run) { return OffsetsWorkflow(own, run).execute(); });
}

std::string answer(const OffsetsRequest& request, std::string_view message, const Observer& observer) {
  OffsetsRequest part = request;
  part.output = "<unused>";  // A run must name an output, but this one writes none.
  return perform("offsets", part, observer,
                 [&](OffsetsRequest& own, Run& run) { return OffsetsWorkflow(own, run).answer(message); });
}

}  // namespace subpix::workflow
