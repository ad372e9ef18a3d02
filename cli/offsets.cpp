#include <algorithm>
#include <deque>
#include <filesystem>

#include "command.h"
#include "field_memory.h"
#include "figures.h"
#include "files.h"
#include "host.h"
#include "motion_flags.h"
#include "motion_summary.h"
#include "offsets_flags.h"
#include "offsets_summary.h"
#include "progress.h"
#include "reporting.h"
#include "subpix/io/field_file.h"
#include "subpix/io/motion_file.h"
#include "subpix/memory.h"
#include "unfinished.h"

namespace subpix::cli {
namespace {

/// "field.tif" becomes "field-32.tif" or "field-32x96.tif".
std::string name_for(const std::string& name, Size window) {
  std::filesystem::path path(name);
  if (!name.empty())
    path.replace_filename(path.stem().string() + "-" + show(window) + path.extension().string());
  return path;
}

/// The files of one field.
struct Names {
  io::Output field;
  ReportNames report;
};

class OffsetsCommand final : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {"offsets",
            "Measure a dense field of offsets between two images",
            "An offset (down, across) means that reference pixel p lies at p + offset in the secondary. "
            "Where georeferenced images have different origins, offsets leave that difference out.",
            {"subpix offsets before.tif after.tif -o field.tif --report field.html"}};
  }

  void declare(Flags& flags) override {
    flags.add_output(output_, "The field: a GeoTIFF with one cell for each window");
    flags.add_switch("--unmerged", unmerged_,
                     "A file for each window size, such as field-32.tif, in its place");
    report_.declare(flags, "the motion, with arrows");
    declare_resume(flags, resume_);
    offsets_.declare(flags);
    motion_.declare(flags);
    pair_.declare(flags);
  }

  [[nodiscard]] Summary run(const Common& common) override {
    std::vector<Names> outputs = output_names();
    std::vector<std::string> paths;
    for (Names& names : outputs) {
      paths.push_back(names.field.path());
      names.report.add_to(paths);
      if (report_.any()) results_.watch(names.field);
    }
    check_outputs(paths, common.overwrite);
    const Stopwatch stopwatch;
    const Execution execution = besides_field(common.execution, offsets_.prior_file);
    OffsetsInputs inputs = offsets_.open(pair_);
    const io::MotionOptions motion = motion_.open(inputs);
    protect_inputs(paths, inputs.frames);
    Host none;
    Host& host = common.host != nullptr ? *common.host : none;
    const Size size = inputs.pair.reference->info().size;
    OffsetsPlan& plan = host.plan->get(size, offsets_.options, for_blocks(execution, size, motion));

    ProgressMeter meter(common.quiet, common.progress);
    std::deque<ReportWriter> reporters;
    if (report_.any() && !host.request) {
      besides_report(common.execution, plan.grid().count, motion_.any());
      for (const Names& names : outputs) reporters.emplace_back(names.report, common, meter.callback(1, 1));
    }
    const Unfinished work(common, resume_ && !host.request, unmerged_ ? output_ : outputs.front().field,
                          inputs.frames);
    const Job job{common,
                  stopwatch,
                  inputs,
                  motion,
                  plan,
                  {inputs.mask.get(),
                   inputs.prior.get(),
                   meter.callback(),
                   inputs.search.get(),
                   {},
                   host.cluster,
                   work.journal("offsets")},
                  work.output()};
    if (host.request) {
      host.reply = plan.answer(*host.request, *inputs.pair.reference, *inputs.pair.secondary, job.extras);
      return Summary("");
    }
    std::vector<Summary> parts = unmerged_ ? write_each_size(job, outputs)
                                           : std::vector{motion_.any() ? write_motion(job) : stream(job)};
    add_axes(parts.front(), inputs.frames);
    parts.front().warn_first(inputs.warnings);
    work.finish(parts.front());
    none.plan.reset();  // A report's buffers take the place of the plan's.
    for (std::size_t k = 0; k < reporters.size(); ++k) {
      reporters[k].write(title_of(pair_), parts[k], [&](report::Report& report, report::Sampler& sampler) {
        draw_field(report, results_.field(outputs[k].field), shown_reference(pair_), sampler);
      });
    }
    return unmerged_ ? joined(parts) : parts.front();
  }

 private:
  /// What is ready when the long work begins.
  struct Job {
    const Common& common;
    const Stopwatch& stopwatch;
    const OffsetsInputs& inputs;
    const io::MotionOptions& motion;
    OffsetsPlan& plan;
    OffsetsExtras extras;
    const io::Output& output;

    OffsetsSummary measure(FieldSink& merged, std::span<FieldSink* const> unmerged = {}) const {
      OffsetsExtras all = extras;
      all.unmerged = unmerged;
      return plan.run(*inputs.pair.reference, *inputs.pair.secondary, merged, all);
    }
  };

  /// Less what the writers hold, where they need the whole field.
  [[nodiscard]] Execution for_blocks(const Execution& execution, Size reference,
                                     const io::MotionOptions& motion) const {
    if (!unmerged_ && !motion_.any()) return execution;
    const OffsetsPlan plan(reference, offsets_.options);
    const Index fields = unmerged_ ? std::ssize(plan.grids()) : 1;
    return MemoryBudget(execution)
        .reserve(fields * plan.grid().count.area() * io::MotionWriter::window_bytes(motion),
                 "holding the whole field")
        .remaining();
  }

  [[nodiscard]] std::vector<Names> output_names() const {
    if (!unmerged_) return {{output_, report_}};
    const OffsetsOptions& options = offsets_.options;
    if (options.larger_windows.empty())
      throw OptionError("unmerged", "needs several window sizes, such as --window 32,64,128");
    std::vector<Names> names;
    for (const Size window : windows()) {
      names.push_back({{name_for(output_.name, window), output_.keeper},
                       {name_for(report_.page, window), name_for(report_.preview, window)}});
    }
    return names;
  }

  [[nodiscard]] std::vector<Size> windows() const {
    std::vector<Size> sizes = offsets_.options.larger_windows;
    sizes.insert(sizes.begin(), offsets_.options.window);
    return sizes;
  }

  [[nodiscard]] Summary joined(const std::vector<Summary>& parts) const {
    Summary summary(show(Index{std::ssize(parts)}) + " window sizes, a file each");
    for (std::size_t k = 0; k < parts.size(); ++k) {
      summary.append(parts[k], "window " + show(windows()[k]));
      summary.json["fields"].push_back(parts[k].json);
    }
    summary.json["resumed"] = parts.front().json["resumed"];
    return summary;
  }

  [[nodiscard]] io::FieldHeader header(const Job& job, const Grid& grid) const {
    io::FieldHeader header = offsets_.header(job.plan, pair_, job.inputs.pair);
    if (unmerged_) {
      header.grid = grid;
      header.merged_windows.clear();
      header.settings.emplace_back("unmerged", "true");
    }
    motion_.record(header);
    return header;
  }

  /// The plain job, which never holds the field.
  [[nodiscard]] Summary stream(const Job& job) const {
    const Grid& grid = job.plan.grid();
    io::FieldWriter writer(job.output, header(job, grid), job.common.overwrite);
    const OffsetsSummary result = job.measure(writer);
    writer.commit();
    return summarise_offsets(output_.name, header(job, grid), result, job.stopwatch.seconds());
  }

  [[nodiscard]] Summary write_motion(const Job& job) const {
    const Grid& grid = job.plan.grid();
    io::MotionWriter writer(job.output, header(job, grid), job.motion, job.common.overwrite);
    OffsetsSummary result = job.measure(writer);
    const io::MotionSummary written = writer.commit();
    result.median = written.field.median;
    Summary summary = summarise_offsets(output_.name, header(job, grid), result, job.stopwatch.seconds());
    add_motion(summary, grid, job.motion, written);
    return summary;
  }

  [[nodiscard]] std::vector<Summary> write_each_size(const Job& job,
                                                     const std::vector<Names>& outputs) const {
    const std::span<const Grid> grids = job.plan.grids();
    std::deque<io::MotionWriter> writers;
    std::vector<FieldSink*> sinks(grids.size());
    for (std::size_t k = 0; k < grids.size(); ++k)
      sinks[k] =
          &writers.emplace_back(outputs.at(k).field, header(job, grids[k]), job.motion, job.common.overwrite);
    Discard merged;
    OffsetsSummary result = job.measure(merged, sinks);
    result.by_window.clear();
    result.deformed = result.grown = 0;

    std::vector<Summary> parts;
    for (std::size_t k = 0; k < grids.size(); ++k) {
      const io::MotionSummary written = writers[k].commit();
      result.windows = written.field.windows;
      result.filled = written.field.filled;
      result.coherent = written.field.coherent;
      result.median = written.field.median;
      result.reversed = written.field.reversed;
      Summary part =
          summarise_offsets(outputs[k].field.name, header(job, grids[k]), result, job.stopwatch.seconds());
      add_motion(part, grids[k], job.motion, written);
      part.json["window"] = to_json(grids[k].window);
      parts.push_back(std::move(part));
    }
    return parts;
  }

  PairFlags pair_;
  OffsetsFlags offsets_;
  MotionFlags motion_;
  io::Output output_;
  ReportNames report_;
  Results results_;
  bool unmerged_ = false;
  bool resume_ = false;
};

}  // namespace

std::unique_ptr<Command> offsets_command() {
  return std::make_unique<OffsetsCommand>();
}

}  // namespace subpix::cli
