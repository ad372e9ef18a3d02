#include "subpix/stitch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <filesystem>

#include "command.h"
#include "given_flags.h"
#include "host.h"
#include "layout_flags.h"
#include "mosaic_flags.h"
#include "progress.h"
#include "report/figures.h"
#include "stitch_files.h"
#include "stitch_summary.h"
#include "subpix/io/position_files.h"
#include "unfinished.h"

namespace subpix::cli {
namespace {

/// One time slice, or the whole of a scan that has none.
struct Slice {
  std::optional<int> time;
  OutputNames names;
  std::string reuse;  ///< Empty if the tiles are to be registered.
};

/// A mosaic must end on the positions that it began with, whose last digits can depend on --memory.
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

class StitchCommand final : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {
        "stitch",
        "Find where the tiles of a scan lie, and assemble the mosaic",
        "With several time slices, each is stitched alone, and -t1, -t2 and so on join the outputs' names.",
        {"subpix stitch 'scan/tile_r{rr}_c{cc}.tif' -o scan.ome.tif --report scan.html"}};
  }

  void declare(Flags& flags) override {
    flags.group("Outputs");
    flags.add("-o,--output", "FILE", names_.mosaic, "The mosaic: a pyramid named .ome.tif or .ome.zarr");
    flags.add("--positions", "FILE", names_.positions, "Each tile's top-left pixel in the mosaic, as CSV");
    flags.add("--mist-positions", "FILE", names_.mist,
              "The same as MIST's global positions, in whole pixels");
    flags.add("--fiji-positions", "FILE", names_.fiji, "The same as Fiji's TileConfiguration");
    flags.add("--seams", "FILE", names_.seams, "Each seam's shift, score, residual and status, as CSV");
    names_.report.declare(flags, "the mosaic and its seams");
    declare_resume(flags, resume_);
    layout_.declare(flags);

    flags.group("Registration (the defaults need no tuning)");
    flags.add("--reuse", "FILE", reuse_, "Take the positions from a file in any of the three formats");
    Flags tuning;
    tuning.add("--channel", "N|NAME", channel_,
               "The one to register, from 1; by default the first, or the grey of RGB");
    tuning.add_custom("--overlap", "PERCENT|DOWN,ACROSS", "Of a grid's tiles; by default it is found", "",
                      [this](std::string_view text) {
                        std::vector<double> values;
                        parse(text, values);
                        if (values.empty() || values.size() > 2) throw BadValue("one or two numbers");
                        options_.overlap_down = values.front();
                        options_.overlap_across = values.back();
                      });
    tuning.add("--search", "PIXELS", options_.search, "The first search's reach; by default it is found");
    tuning.add("--repeatability", "PIXELS", options_.repeatability,
               "How far the stage may miss; by default it is found");
    tuning.add("--bin", "N", options_.bin, "Register on bins of NxN pixels; 0 chooses");
    tuning_.watch(tuning, flags);
    mosaic_.declare(flags);
  }

  [[nodiscard]] Summary run(const Common& common) override {
    if (!reuse_.empty() && !names_.seams.empty())
      throw OptionError("seams", "none are measured with --reuse");
    if (!reuse_.empty())
      tuning_.refuse_all("nothing is registered with --reuse", names_.report.any() ? "channel" : "");
    if (common.host != nullptr) host_ = common.host;
    if (host_->request) return answer(common);
    mosaic_.check(!names_.mosaic.empty() || host_->mosaic);
    const Stopwatch stopwatch;
    try {
      Summary summary = stitch_slices(common);
      const double seconds = stopwatch.seconds();
      summary.add_line("time", fmt::format("{:.2f} s", seconds));
      summary.json["seconds"] = seconds;
      return summary;
    } catch (const std::exception& error) {
      if (finished_.empty()) throw;
      complain("warning",
               fmt::format("stopped early; these outputs are complete: {}", fmt::join(finished_, ", ")));
      // Its usual report is that nothing was written.
      if (dynamic_cast<const Cancelled*>(&error) != nullptr) throw Error(error.what());
      throw;
    }
  }

 private:
  [[nodiscard]] std::vector<Slice> list_slices() const {
    const std::vector<int> times = host_->scan ? std::vector<int>{} : layout_.time_slices();
    if (host_ != &no_host_ && times.size() > 1)
      throw OptionError("time", fmt::format("choose one of the layout's slices: {}", fmt::join(times, ", ")));
    if (times.empty()) return {{std::nullopt, names_, reuse_}};
    std::vector<Slice> slices;
    slices.reserve(times.size());
    for (const int time : times)
      slices.push_back({time, times.size() > 1 ? names_.for_slice(time, times.back()) : names_,
                        find_reused(reuse_, time)});
    return slices;
  }

  [[nodiscard]] io::ScanFiles open_scan(const Slice& slice, const Common& common) {
    layout_.options.time = slice.time;
    return host_->scan ? *host_->scan : io::open_scan(layout_.layout, layout_.options, common.execution);
  }

  [[nodiscard]] Summary answer(const Common& common) {
    const io::ScanFiles scan = open_scan(list_slices().front(), common);
    host_->reply = StitchPlan(options_, common.execution)
                       .answer(*host_->request, scan.tiles, registered_channel(scan), common.progress);
    return Summary("");
  }

  [[nodiscard]] Summary stitch_slices(const Common& common) {
    slices_ = list_slices();
    ProgressMeter meter(common.quiet, common.progress);
    if (slices_.size() == 1) {
      slices_.front().names.check(common.overwrite);
      return stitch(slices_.front(), common, meter.callback());
    }

    // Each slice has its own work too. This journal counts those that are finished.
    const io::ScanFiles first = open_scan(slices_.front(), common);
    std::vector<std::string> others = mosaic_.profile_names();
    others.resize(others.size() + slices_.size());
    std::ranges::transform(slices_, others.rbegin(), &Slice::reuse);
    const Unfinished work(
        common, resume_, names_.mosaic,
        {files_as_frame(first.files), files_as_frame(first.other_files), files_as_frame(others)});
    Journal* journal = work.journal("slices");
    std::size_t earlier = 0;
    const auto is_done = [&](std::string_view) {
      return earlier < slices_.size() &&
             std::ranges::all_of(slices_[earlier].names.all(),
                                 [](const std::string& name) { return std::filesystem::exists(name); });
    };
    while (journal != nullptr && journal->replay(is_done)) ++earlier;
    const std::span<const Slice> left = std::span(slices_).subspan(earlier);
    for (const Slice& slice : left) slice.names.check(common.overwrite);

    Summary all(fmt::format("Stitched {} time slices", left.size()));
    const double share = 1 / static_cast<double>(slices_.size());
    double done = share * static_cast<double>(earlier);
    for (const Slice& slice : left) {
      Summary part = stitch(slice, common, meter.callback(done, done + share));
      done += share;
      part.json["time"] = *slice.time;
      all.json["slices"].push_back(part.json);
      all.append(part, fmt::format("time {}", *slice.time));
      if (journal != nullptr) journal->record({});
    }
    work.finish(all);
    return all;
  }

  /// The first slice answers for the outputs of all, so that a clash is refused before any work.
  void protect_inputs(const Slice& slice, const io::ScanFiles& scan, const Inputs& profiles) const {
    std::vector<std::string> inputs = scan.files;
    for (const io::Frame& frame : profiles.frames)
      inputs.insert(inputs.end(), frame.files.begin(), frame.files.end());
    if (&slice != &slices_.front()) return slice.names.protect(inputs);
    inputs.insert(inputs.end(), scan.other_files.begin(), scan.other_files.end());
    for (const Slice& each : slices_) {
      if (!each.reuse.empty()) inputs.push_back(each.reuse);
    }
    for (const Slice& each : slices_) each.names.protect(inputs);
  }

  [[nodiscard]] TileReader registered_channel(const io::ScanFiles& scan) const {
    if (channel_.empty()) return scan.default_reader();
    for (int index = 0; index < std::ssize(scan.channels); ++index) {
      if (channel_ == std::to_string(index + 1)) return scan.reader(index);
    }
    const auto named = std::ranges::find(scan.channels, channel_);
    if (named != scan.channels.end()) return scan.reader(static_cast<int>(named - scan.channels.begin()));
    throw OptionError("channel", fmt::format("the tiles have no channel '{}'; they have 1 to {}: {}",
                                             channel_, scan.channels.size(), fmt::join(scan.channels, ", ")));
  }

  /// Positions from a file come with no seams, so these are measured now, and the positions judged by them.
  void write_report(ReportWriter& reporter, const io::ScanFiles& scan, StitchResult result, Summary& summary,
                    const Common& common, const Stopwatch& stopwatch) const {
    const TileReader channel = registered_channel(scan);
    if (!reuse_.empty()) {
      StitchResult measured = StitchPlan(options_, common.execution).run(scan.tiles, channel);
      // Positions that are their own layout say nothing of the stage.
      if (layout_.layout == reuse_) {
        measured.stage.repeatability = measured.stage.backlash = {NAN, NAN};
        measured.stage.angle = NAN;
      }
      result = add_audit(summary, scan, measured, result.positions);
    } else if (host_->stitched) {
      add_registration(summary, scan, result);
    }
    const double seconds = stopwatch.seconds();
    reporter.write(scan.layout, summary, [&](report::Report& report, report::Sampler& sampler) {
      report.run.emplace_back("time", fmt::format("{:.2f} s", seconds));
      report::add_scan(report, scan, channel, result, !reuse_.empty(), sampler);
    });
  }

  /// Every output is created before the work, and takes its name after all of it.
  [[nodiscard]] Summary stitch(const Slice& slice, const Common& common, const Progress& progress) {
    const OutputNames& names = slice.names;
    const io::ScanFiles scan = open_scan(slice, common);
    layout_.options.listed = scan.listed;
    Inputs inputs;
    std::optional<MosaicOutput> mosaic;
    if (!names.mosaic.empty() || host_->mosaic) mosaic = mosaic_.open(scan, common, inputs);
    protect_inputs(slice, scan, inputs);
    inputs.frames.insert(inputs.frames.end(), {files_as_frame(scan.files), files_as_frame({slice.reuse})});
    ReportWriter reporter(names.report, common, [&](double) { return progress(1); });
    const Stopwatch stopwatch;
    // A host's scan is not known by its flags.
    const Unfinished work(common, resume_, host_->scan ? "" : names.mosaic, inputs.frames);
    if (mosaic) mosaic->create(work.output().folder ? work.output() : names.mosaic, common);
    std::deque<io::PositionsWriter> position_files;
    if (!names.positions.empty())
      position_files.emplace_back(names.positions, io::PositionFormat::csv, scan, common.overwrite);
    if (!names.mist.empty())
      position_files.emplace_back(names.mist, io::PositionFormat::mist, scan, common.overwrite);
    if (!names.fiji.empty())
      position_files.emplace_back(names.fiji, io::PositionFormat::fiji, scan, common.overwrite);
    std::optional<io::SeamsWriter> seams;
    if (!names.seams.empty()) seams.emplace(names.seams, scan, common.overwrite);

    const std::vector<std::string> written = names.results();
    Summary summary(written.empty() ? (reuse_.empty() ? "Registered " : "Read ") + layout_.layout
                                    : fmt::format("Wrote {}", fmt::join(written, ", ")));
    if (names.all().empty() && host_ == &no_host_)
      summary.hints.emplace_back("Nothing was written: -o names a mosaic, and --positions a table.");
    summary.json["outputs"] = written;
    add_scan(summary, scan);

    const double registering = !reuse_.empty() || host_->stitched ? 0
                               : mosaic                           ? 0.2
                                                                  : 1;  // Its share of the time.
    StitchResult result;
    if (host_->stitched) {
      result = *host_->stitched;
    } else if (reuse_.empty()) {
      require_distinct_stage_positions(scan);
      // A plan of its own, whose buffers go before the mosaic's come.
      result = StitchPlan(options_, common.execution)
                   .run(
                       scan.tiles, registered_channel(scan),
                       [&](double done) { return progress(registering * done); }, host_->cluster);
      add_registration(summary, scan, result);
    } else {
      result.positions = reuse_positions(
          slice.reuse, scan, registered_channel(scan), common.execution, [&](double) { return progress(0); },
          summary);
    }
    keep_positions(work.journal("positions"), result.positions);
    for (io::PositionsWriter& file : position_files) file.write(result.positions, result.seams);
    if (seams) seams->write(result.seams);
    if (mosaic) {
      mosaic->write(
          result.positions, [&](double done) { return progress(registering + (1 - registering) * done); },
          summary);
      mosaic->commit();
    }
    for (io::PositionsWriter& file : position_files) file.commit();
    if (seams) seams->commit();
    finished_.insert(finished_.end(), written.begin(), written.end());
    summary.warn_first(inputs.warnings);
    work.finish(summary);
    if (names.report.any()) {
      mosaic.reset();
      write_report(reporter, scan, result, summary, common, stopwatch);
    }
    if (host_ != &no_host_) {
      host_->scan = scan;
      host_->stitched = std::move(result);
    }
    return summary;
  }

  Host no_host_;
  Host* host_ = &no_host_;
  LayoutFlags layout_;
  OutputNames names_;
  bool resume_ = false;
  std::string reuse_;
  std::string channel_;
  StitchOptions options_;
  GivenFlags tuning_;
  MosaicFlags mosaic_;
  std::vector<Slice> slices_;
  std::vector<std::string> finished_;  ///< The outputs that have taken their names.
};

}  // namespace

std::unique_ptr<Command> stitch_command() {
  return std::make_unique<StitchCommand>();
}

}  // namespace subpix::cli
