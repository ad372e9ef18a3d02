#include "workflow/stitch/steps.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <filesystem>

#include "report/figures.h"
#include "subpix/io/position_files.h"
#include "workflow/run/protection.h"
#include "workflow/run/reporting.h"
#include "workflow/run/resumable_output.h"
#include "workflow/schema/builder.h"

namespace subpix::workflow {
namespace {

/// One time slice, or the whole of a scan that has none.
struct Slice {
  std::optional<int> time;
  StitchOutputs outputs;
  std::string reuse;  ///< The file of its positions, or nothing if its tiles are to be registered.
};

std::vector<Slice> list_slices(const StitchRequest& request) {
  if (request.reading.time)
    throw OptionError("time", "set it in the request's times, and not in its reading options");
  const std::vector<int> times = request.scan ? std::vector<int>{} : times_to_stitch(request);
  if (request.single_slice && times.size() > 1)
    throw OptionError("time", fmt::format("choose one of the layout's slices: {}", fmt::join(times, ", ")));
  if (times.empty()) return {{std::nullopt, request.outputs, request.reuse}};
  std::vector<Slice> slices;
  slices.reserve(times.size());
  for (const int time : times) {
    slices.push_back(
        {time, times.size() > 1 ? outputs_of_slice(request.outputs, time, times.back()) : request.outputs,
         find_reused(request.reuse, time)});
  }
  return slices;
}

/// A mosaic must end on the positions that it began with, whose last digits can depend on `memory`.
void keep_positions(Journal* journal, std::span<Point> positions) {
  const auto take = [&](std::string_view record) {
    if (record.size() == positions.size_bytes()) std::memcpy(positions.data(), record.data(), record.size());
    return record.size() == positions.size_bytes();
  };
  if (journal != nullptr && !journal->replay(take))
    journal->record({reinterpret_cast<const char*>(positions.data()), positions.size_bytes()});
}

void require_distinct_stage_positions(const io::ScanFiles& scan) {
  std::vector<Point> places;
  for (const Tile& tile : scan.tiles) {
    if (tile.stage) places.push_back(*tile.stage);
  }
  if (places.size() < scan.tiles.size()) return;
  // Some microscopes write one position for every tile, and the cells then serve.
  if (scan.tiles[0].cell && std::ranges::count(places, places[0]) == std::ssize(places)) return;
  io::require_distinct_places(scan, places);
}

class StitchWorkflow {
 public:
  StitchWorkflow(StitchRequest& request, Run& run)
      : request_(request), run_(run), schema_(schema_of(request)) {}

  [[nodiscard]] SummaryOf<StitchedSlices> execute() {
    if (!request_.reuse.empty()) {
      refuse_option(schema_, "seams", "none are measured with `reuse`");
      refuse_group(schema_, kRegistrationGroup, "nothing is registered with `reuse`",
                   {"reuse", request_.outputs.report.any() ? "channel" : ""});
    }
    for (const char* group : {kLayoutGroup, kPatternGroup}) {
      if (request_.scan) refuse_group(schema_, group, "applies only to a layout in a file");
    }
    check_mosaic_options(request_, schema_);
    slices_ = list_slices(request_);
    if (slices_.size() == 1) check_stitch_outputs(slices_.front().outputs, request_.overwrite);
    run_.begin_writing();
    SummaryDraft summary = slices_.size() == 1 ? stitch(slices_.front(), 0, 1) : stitch_slices();
    const double seconds = run_.seconds();
    summary.add_line("time", fmt::format("{:.2f} s", seconds));
    summary.json["seconds"] = seconds;
    return summary.finished(std::move(stitched_));
  }

  [[nodiscard]] std::string answer(std::string_view message) {
    const io::ScanFiles scan = open_scan(list_slices(request_).front());
    return StitchPlan(request_.registration, run_.execution())
        .answer(message, scan.tiles, registered_channel(scan), run_.progress());
  }

 private:
  [[nodiscard]] io::ScanFiles open_scan(const Slice& slice) {
    request_.reading.time = slice.time;
    return request_.scan ? *request_.scan
                         : io::open_scan(request_.layout, request_.reading, run_.execution());
  }

  [[nodiscard]] SummaryDraft stitch_slices() {
    // Each slice has its own work folder too. The journal of this one counts the slices that are finished.
    const io::ScanFiles first = open_scan(slices_.front());
    std::vector<std::string> others{request_.mosaic.flat.name, request_.mosaic.dark.name};
    for (const Slice& slice : slices_) others.push_back(slice.reuse);
    const ResumableOutput work(
        run_, request_.outputs.mosaic,
        {files_as_frame(first.files), files_as_frame(first.other_files), files_as_frame(others)},
        request_.resume, request_.overwrite);
    Journal* journal = work.journal("slices");
    std::size_t earlier = 0;
    const auto is_done = [&](std::string_view) {
      return earlier < slices_.size() &&
             std::ranges::all_of(all_files(slices_[earlier].outputs),
                                 [](const std::string& name) { return std::filesystem::exists(name); });
    };
    while (journal != nullptr && journal->replay(is_done)) ++earlier;
    const std::span<const Slice> left = std::span(slices_).subspan(earlier);
    for (const Slice& slice : left) check_stitch_outputs(slice.outputs, request_.overwrite);

    SummaryDraft all(fmt::format("Stitched {} time slices", left.size()));
    const double share = 1 / static_cast<double>(slices_.size());
    double done = share * static_cast<double>(earlier);
    for (const Slice& slice : left) {
      SummaryDraft part = stitch(slice, done, done + share);
      done += share;
      part.json["time"] = *slice.time;
      all.json["slices"].push_back(part.json);
      all.add_part(part, fmt::format("time {}", *slice.time));
      if (journal != nullptr) journal->record({});
    }
    work.finish(all);
    return all;
  }

  /// The first slice answers for the outputs of all, so that a clash is refused before any work.
  void protect(const Slice& slice, const io::ScanFiles& scan, const OpenedInputs& profiles) const {
    std::vector<std::string> inputs = scan.files;
    for (const io::Frame& frame : profiles.frames)
      inputs.insert(inputs.end(), frame.files.begin(), frame.files.end());
    if (&slice != &slices_.front()) return protect_scan(slice.outputs, inputs);
    inputs.insert(inputs.end(), scan.other_files.begin(), scan.other_files.end());
    for (const Slice& each : slices_) {
      if (!each.reuse.empty()) inputs.push_back(each.reuse);
    }
    for (const Slice& each : slices_) protect_scan(each.outputs, inputs);
  }

  [[nodiscard]] TileReader registered_channel(const io::ScanFiles& scan) const {
    if (request_.channel.empty()) return scan.default_reader();
    for (int index = 0; index < std::ssize(scan.channels); ++index) {
      if (request_.channel == std::to_string(index + 1)) return scan.reader(index);
    }
    const auto named = std::ranges::find(scan.channels, request_.channel);
    if (named != scan.channels.end()) return scan.reader(static_cast<int>(named - scan.channels.begin()));
    throw OptionError("channel",
                      fmt::format("the tiles have no channel '{}'; they have 1 to {}: {}", request_.channel,
                                  scan.channels.size(), fmt::join(scan.channels, ", ")));
  }

  /// Returns the tiles' positions, from whichever source the request has for them.
  [[nodiscard]] StitchResult place_tiles(const Slice& slice, const io::ScanFiles& scan,
                                         const Progress& progress, SummaryDraft& summary) const {
    if (request_.registered) return *request_.registered;
    StitchResult result;
    if (!slice.reuse.empty()) {
      result.positions =
          reuse_positions(slice.reuse, scan, registered_channel(scan), run_.execution(), progress, summary);
      return result;
    }
    require_distinct_stage_positions(scan);
    // The plan ends here, so that its buffers go before the mosaic's come.
    result = StitchPlan(request_.registration, run_.execution())
                 .run(scan.tiles, registered_channel(scan), progress, request_.cluster);
    add_registration(summary, scan, result);
    return result;
  }

  /// Positions from a file come with no seams, so these are measured now, and the positions judged by them.
  void write_report(ReportWriter& reporter, const io::ScanFiles& scan, StitchResult result,
                    SummaryDraft& summary, double began) const {
    const TileReader channel = registered_channel(scan);
    const bool reused = !request_.reuse.empty();
    if (reused) {
      StitchResult measured = StitchPlan(request_.registration, run_.execution()).run(scan.tiles, channel);
      // Positions that are their own layout say nothing of the stage.
      if (request_.layout == request_.reuse) {
        measured.stage.repeatability = measured.stage.backlash = {NAN, NAN};
        measured.stage.angle = NAN;
      }
      result = add_audit(summary, scan, measured, result.positions);
    } else if (request_.registered) {
      add_registration(summary, scan, result);
    }
    const double seconds = run_.seconds() - began;
    reporter.write(scan.layout, summary, [&](report::Report& report, report::Sampler& sampler) {
      report.run.emplace_back("time", fmt::format("{:.2f} s", seconds));
      report::add_scan(report, scan, channel, result, reused, sampler);
    });
  }

  /// Stitches the slice that makes up the run from the share `from` to the share `to`. Every output is
  /// created before the work, and takes its name after all of it.
  [[nodiscard]] SummaryDraft stitch(const Slice& slice, double from, double to) {
    const StitchOutputs& outputs = slice.outputs;
    const bool overwrite = request_.overwrite;
    const io::ScanFiles scan = open_scan(slice);
    request_.reading.listed = scan.listed;
    OpenedInputs inputs;
    std::optional<MosaicOutput> mosaic;
    if (!outputs.mosaic.empty()) mosaic.emplace(request_.mosaic, schema_, scan, run_.execution(), inputs);
    protect(slice, scan, inputs);
    inputs.frames.insert(inputs.frames.end(), {files_as_frame(scan.files), files_as_frame({slice.reuse})});
    ReportWriter reporter(run_, outputs.report, overwrite, to);
    const double began = run_.seconds();
    // The options do not describe a scan that came already open, so such a run cannot be resumed.
    const ResumableOutput work(run_, request_.scan ? io::Output() : outputs.mosaic, inputs.frames,
                               request_.resume, overwrite);
    if (mosaic) mosaic->create(work.output().folder ? work.output() : outputs.mosaic, overwrite);
    std::deque<io::PositionsWriter> position_files;
    for (const auto& [name, format] : {std::pair{outputs.positions, io::PositionFormat::csv},
                                       {outputs.mist, io::PositionFormat::mist},
                                       {outputs.fiji, io::PositionFormat::fiji}}) {
      if (!name.empty()) position_files.emplace_back(name, format, scan, overwrite);
    }
    std::optional<io::SeamsWriter> seams;
    if (!outputs.seams.empty()) seams.emplace(outputs.seams, scan, overwrite);

    const std::vector<std::string> written = result_files(outputs);
    SummaryDraft summary(written.empty() ? (slice.reuse.empty() ? "Registered " : "Read ") + request_.layout
                                         : fmt::format("Wrote {}", fmt::join(written, ", ")));
    summary.json["outputs"] = written;
    add_scan(summary, scan);

    const double registering_share = !slice.reuse.empty() || request_.registered ? 0 : mosaic ? 0.2 : 1;
    const double registered = from + registering_share * (to - from);
    StitchResult result = place_tiles(slice, scan, run_.progress(from, registered), summary);
    keep_positions(work.journal("positions"), result.positions);
    for (io::PositionsWriter& file : position_files) file.write(result.positions, result.seams);
    if (seams) seams->write(result.seams);
    if (mosaic) mosaic->write(result.positions, run_.progress(registered, to), summary);
    for (io::PositionsWriter& file : position_files) file.commit();
    if (seams) seams->commit();
    std::ranges::copy(written, std::back_inserter(run_.leftovers.complete_outputs));
    summary.warn_of_inputs(inputs.warnings);
    work.finish(summary);
    if (outputs.report.any()) {
      mosaic.reset();
      write_report(reporter, scan, result, summary, began);
    }
    stitched_.registrations.push_back(std::move(result));
    if (slices_.size() == 1) stitched_.scan = scan;
    return summary;
  }

  StitchRequest& request_;
  Run& run_;
  Schema schema_;
  std::vector<Slice> slices_;
  StitchedSlices stitched_;
};

}  // namespace

std::vector<int> times_to_stitch(const StitchRequest& request) {
  std::vector<int> times = io::time_slices(request.layout, request.reading);
  if (request.times.empty()) return times;
  if (times.empty()) throw OptionError("time", request.layout + " has no time slices");
  for (const TimeRange& range : request.times) {
    for (Index time = range.first; time <= range.last; ++time) {
      if (std::ranges::binary_search(times, time)) continue;
      throw OptionError("time", fmt::format("{} has no slice {}; its first is {} and its last {}",
                                            request.layout, time, times.front(), times.back()));
    }
  }
  std::erase_if(times, [&](int time) {
    return std::ranges::none_of(
        request.times, [time](TimeRange range) { return range.first <= time && time <= range.last; });
  });
  return times;
}

SummaryOf<StitchedSlices> stitch_within(StitchRequest& request, Run& run) {
  return StitchWorkflow(request, run).execute();
}

SummaryOf<StitchedSlices> run(const StitchRequest& request, const Observer& observer) {
  return perform("stitch", request, observer, stitch_within);
}

std::string answer(const StitchRequest& request, std::string_view message, const Observer& observer) {
  return perform("stitch", request, observer,
                 [&](StitchRequest& own, Run& run) { return StitchWorkflow(own, run).answer(message); });
}

}  // namespace subpix::workflow
