#include "subpix/stitch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <filesystem>

#include "command.h"
#include "layout_flags.h"
#include "mosaic_flags.h"
#include "progress.h"
#include "stitch_summary.h"
#include "subpix/io/position_files.h"

namespace subpix::cli {
namespace {

/// Empty names stand for files that were not asked for.
struct OutputNames {
  [[nodiscard]] std::vector<std::string> all() const { return {mosaic, positions, mist, fiji, seams}; }

  /// "scan.ome.tif" becomes "scan-t03.ome.tif".
  [[nodiscard]] OutputNames for_slice(int time, int last) const {
    OutputNames names = *this;
    for (std::string* name : {&names.mosaic, &names.positions, &names.mist, &names.fiji, &names.seams}) {
      if (name->empty()) continue;
      while (name->size() > 1 && name->ends_with('/')) name->pop_back();
      std::filesystem::path stem = std::filesystem::path(*name).replace_extension();
      if (stem.extension() == ".ome" || stem.extension() == ".OME") stem.replace_extension();
      name->insert(stem.native().size(), fmt::format("-t{:0{}}", time, std::to_string(last).size()));
    }
    return names;
  }

  std::string mosaic;
  std::string positions;
  std::string mist;
  std::string fiji;
  std::string seams;
};

class StitchCommand final : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {"stitch", "Find where the tiles of a scan lie, and assemble the mosaic",
            "With several time slices, each is stitched alone, and -t1, -t2 and so on join the outputs' names.\n"
            "Example: subpix stitch 'scan/img_r{rrr}_c{ccc}.tif' -o scan.ome.tif --positions scan.csv"};
  }

  void declare(Flags& flags) override {
    flags.group("Outputs");
    flags.add("-o,--output", "FILE", names_.mosaic, "The mosaic: a pyramid named .ome.tif or .ome.zarr");
    flags.add("--positions", "FILE", names_.positions, "Each tile's top-left pixel in the mosaic, as CSV");
    flags.add("--mist-positions", "FILE", names_.mist, "The same as MIST's global positions, in whole pixels");
    flags.add("--fiji-positions", "FILE", names_.fiji, "The same as Fiji's TileConfiguration");
    flags.add("--seams", "FILE", names_.seams, "Each seam's shift, score, residual and status, as CSV");
    layout_.declare(flags);

    flags.group("Registration (the defaults need no tuning)");
    flags.add("--reuse", "FILE", reuse_, "Take the positions from a file in any of the three formats");
    flags.add("--channel", "N|NAME", channel_, "The one to register, from 1; by default the first, or the grey of RGB");
    flags.add_custom("--overlap", "PERCENT|DOWN,ACROSS", "Of a grid's tiles; by default it is found", "", [this](std::string_view text) {
      std::vector<double> values;
      parse(text, values);
      if (values.empty() || values.size() > 2) throw BadValue("one or two numbers");
      options_.overlap_down = values.front();
      options_.overlap_across = values.back();
    });
    flags.add("--search", "PIXELS", options_.search, "The first search's reach; by default it is found");
    flags.add("--repeatability", "PIXELS", options_.repeatability, "How far the stage may miss; by default it is found");
    flags.add("--bin", "N", options_.bin, "Register on bins of NxN pixels; 0 chooses");
    mosaic_.declare(flags);
  }

  [[nodiscard]] Summary run(const Common& common) override {
    if (!reuse_.empty() && !names_.seams.empty()) throw OptionError("seams", "none are measured with --reuse");
    const Stopwatch stopwatch;
    
    const std::vector<int> times = layout_.time_slices();
    ProgressMeter meter(common.quiet);
    if (times.size() <= 1) {
      if (!times.empty()) layout_.options.time = times.front();
      check_outputs(names_.all(), common.overwrite);
      Summary summary = stitch(names_, common, meter.callback());
      add_time(summary, stopwatch.seconds());
      return summary;
    }

    for (const int time : times) check_outputs(names_.for_slice(time, times.back()).all(), common.overwrite);
    Summary all(fmt::format("Stitched {} time slices", times.size()));
    const double share = 1 / static_cast<double>(times.size());
    double done = 0;
    for (const int time : times) {
      layout_.options.time = time;
      Summary slice = stitch(names_.for_slice(time, times.back()), common, meter.callback(done, done + share));
      done += share;
      slice.json["time"] = time;
      all.json["slices"].push_back(slice.json);
      all.append(slice, fmt::format("time {}", time));
    }
    add_time(all, stopwatch.seconds());
    return all;
  }

 private:
  static void add_time(Summary& summary, double seconds) {
    summary.add_line("time", fmt::format("{:.2f} s", seconds));
    summary.json["seconds"] = seconds;
  }

  [[nodiscard]] TileReader registered_channel(const io::ScanFiles& scan) const {
    if (channel_.empty()) return scan.default_reader();
    for (int index = 0; index < std::ssize(scan.channels); ++index) {
      if (channel_ == std::to_string(index + 1)) return scan.reader(index);
    }
    const auto named = std::ranges::find(scan.channels, channel_);
    if (named != scan.channels.end()) return scan.reader(static_cast<int>(named - scan.channels.begin()));
    throw OptionError("channel", fmt::format("the tiles have no channel '{}'; they have 1 to {}: {}", channel_, scan.channels.size(),
                                             fmt::join(scan.channels, ", ")));
  }

  [[nodiscard]] MosaicOutput open_mosaic(const std::string& path, const io::ScanFiles& scan, const Common& common, Inputs& inputs) const {
    std::vector<TileReader> channels(scan.channels.size());
    for (int index = 0; index < std::ssize(channels); ++index) channels[index] = scan.reader(index);
    io::MosaicHeader header{scan.channels, scan.rgb};
    if (scan.pixel_size) header.pixel_size = {scan.pixel_size->down, scan.pixel_size->across};
    return mosaic_.open(path, scan.tiles, std::move(channels), std::move(header), common, inputs);
  }

  /// Every output is created before the work, and takes its name after all of it.
  [[nodiscard]] Summary stitch(const OutputNames& names, const Common& common, const Progress& progress) const {
    const io::ScanFiles scan = io::open_scan(layout_.layout, layout_.options, common.execution);
    Inputs inputs{{{.name = layout_.layout, .size = {}, .georeference = {}, .files = scan.files}}, {}};
    inputs.frames.front().files.push_back(reuse_);
    std::optional<MosaicOutput> mosaic;
    if (!names.mosaic.empty()) mosaic = open_mosaic(names.mosaic, scan, common, inputs);
    protect_inputs(names.all(), inputs.frames);
    std::deque<io::PositionsWriter> position_files;
    if (!names.positions.empty()) position_files.emplace_back(names.positions, io::PositionFormat::csv, scan, common.overwrite);
    if (!names.mist.empty()) position_files.emplace_back(names.mist, io::PositionFormat::mist, scan, common.overwrite);
    if (!names.fiji.empty()) position_files.emplace_back(names.fiji, io::PositionFormat::fiji, scan, common.overwrite);
    std::optional<io::SeamsWriter> seams;
    if (!names.seams.empty()) seams.emplace(names.seams, scan, common.overwrite);

    std::vector<std::string> written = names.all();
    std::erase(written, "");
    Summary summary(written.empty() ? "Registered " + layout_.layout : fmt::format("Wrote {}", fmt::join(written, ", ")));
    if (written.empty()) summary.hints.emplace_back("Nothing was written: -o names a mosaic, and --positions a table.");
    summary.json["outputs"] = written;
    add_scan(summary, scan);

    const double registering = !reuse_.empty() ? 0 : mosaic ? 0.2 : 1;  // Its share of the time.
    StitchResult result;
    if (reuse_.empty()) {
      // A plan of its own, whose buffers go before the mosaic's come.
      result = StitchPlan(options_, common.execution).run(scan.tiles, registered_channel(scan), [&](double done) { return progress(registering * done); });
      add_registration(summary, scan, result);
    } else {
      blame("reuse", [&] { result.positions = io::read_positions(reuse_, scan); });
      summary.add_line("positions", "from " + reuse_);
    }
    for (io::PositionsWriter& file : position_files) file.write(result.positions, result.seams);
    if (seams) seams->write(result.seams);
    if (mosaic) {
      
      add_mosaic(summary, mosaic->write(result.positions, [&](double done) { return progress(registering + (1 - registering) * done); }));
      mosaic->commit();
    }
    for (io::PositionsWriter& file : position_files) file.commit();
    if (seams) seams->commit();
    summary.warn_first(inputs.warnings);
    return summary;
  }

  LayoutFlags layout_;
  OutputNames names_;
  std::string reuse_;
  std::string channel_;
  StitchOptions options_;
  MosaicFlags mosaic_;
};

}  // namespace

std::unique_ptr<Command> stitch_command() {
  return std::make_unique<StitchCommand>();
}

}  // namespace subpix::cli
