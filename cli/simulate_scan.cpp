#include "simulate_scan.h"

#include <fmt/format.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <fstream>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "progress.h"
#include "simulate_staging.h"
#include "subpix/error.h"
#include "subpix/io/image_file.h"
#include "summary.h"

namespace subpix::cli {
namespace {

constexpr const char* kLayout = "tiles.csv";
constexpr const char* kTruth = "truth.csv";

/// Padded to one width, so that they sort in the scan's order.
std::vector<std::string> tile_names(const ScanScene& scene, Size grid) {
  const auto digits = std::max<std::size_t>(2, std::to_string(std::max(grid.rows, grid.cols) - 1).size());
  std::vector<std::string> names;
  for (const Tile& tile : scene.tiles()) {
    names.push_back(fmt::format("tile_r{0:0{2}}_c{1:0{2}}.tif", tile.cell->row, tile.cell->col, digits));
  }
  return names;
}

/// A tile to a thread, since a file takes its rows from one thread at a time.
void write_tiles(const ScanScene& scene, const std::vector<std::string>& names, const StagedFolder& folder,
                 const Execution& execution, const Progress& progress) {
  const int cores = tbb::this_task_arena::max_concurrency();
  const int threads = execution.threads > 0 ? std::min(execution.threads, cores) : cores;
  const Execution each{{}, 1, execution.memory > 0 ? std::max<Index>(execution.memory / threads, 1) : 0};
  std::mutex mutex;
  double done = 0;
  tbb::task_arena(threads).execute([&] {
    tbb::parallel_for(Index{0}, std::ssize(names), [&](Index tile) {
      const auto source = scene.reader()(tile);
      io::ImageWriter writer(folder.temporary_path(names[tile]), {source->info()}, false);
      double reported = 0;
      writer.copy(0, *source, each, [&](double share) {
        const std::scoped_lock lock(mutex);
        done += share - std::exchange(reported, share);
        return progress(done / static_cast<double>(names.size()));
      });
      writer.commit();
    });
  });
}

void write_text(const std::string& path, const std::string& text) {
  std::ofstream file(path, std::ios::binary);
  file << text;
  file.close();
  if (!file) throw Error(path + ": cannot be written");
}

void write_tables(const ScanScene& scene, const std::vector<std::string>& names, const StagedFolder& folder) {
  std::string layout = "file,row,col\n";
  std::string truth = "file,x,y\n";
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Pixel cell = *scene.tiles()[i].cell;
    layout += fmt::format("{},{},{}\n", names[i], cell.row, cell.col);
    truth += fmt::format("{},{:.6f},{:.6f}\n", names[i], scene.truth()[i].col, scene.truth()[i].row);
  }
  write_text(folder.temporary_path(kLayout), layout);
  write_text(folder.temporary_path(kTruth), truth);
}

}  // namespace

void ScanSimulation::declare(Flags& flags) {
  flags.group("A scan");
  flags.add_custom("--tiles", "N|ROWSxCOLS", "Make a scan with this grid of tiles", "",
                   [this](std::string_view text) { parse(text, options.grid); });
  flags.add("--overlap", "PERCENT", options.overlap, "Of neighbouring tiles");
  flags.add("--jitter", "PIXELS", options.jitter, "The standard deviation of the stage's error");
  flags.add("--backlash", "PIXELS", options.backlash, "Moves odd rows to the right");
  flags.add("--angle", "DEGREES", options.angle, "Between the camera's axes and the stage's");
  flags.add("--shading", "SHARE", options.shading, "The light lost in a tile's corners, 0 to 1");
  flags.add("--sensor-pattern", "COUNTS", options.sensor_pattern, "Noise that is the same in every tile");
  flags.add("--noise", "COUNTS", options.noise, "Noise that is not; the finest detail has 200");
  flags.add("--empty", "SHARE", options.empty, "The part of the slide that is bare, 0 to 1");
}

Summary ScanSimulation::run(const Common& common) const {
  const Stopwatch stopwatch;
  const ScanScene scene(options);
  const std::vector<std::string> names = tile_names(scene, options.grid);
  std::vector<std::string> files = names;
  files.insert(files.end(), {kTruth, kLayout});  // The layout comes last, so it never names a missing tile.

  ProgressMeter meter(common.quiet, common.progress);
  const StagedFolder staged(folder, std::move(files), common.overwrite);
  write_tiles(scene, names, staged, common.execution, meter.callback());
  write_tables(scene, names, staged);
  staged.commit();
  return summarise(stopwatch.seconds());
}

Summary ScanSimulation::summarise(double seconds) const {
  const std::string layout = folder / kLayout;
  const std::string truth = folder / kTruth;
  Summary summary("Wrote " + layout + " and its tiles");
  summary.add_line(
      "scan", fmt::format("{}x{} tiles of {}x{} pixels, overlap {}%", options.grid.rows, options.grid.cols,
                          options.tile.rows, options.tile.cols, options.overlap));
  summary.add_line("truth", truth);
  summary.add_line("time", fmt::format("{:.2f} s", seconds));
  summary.json = {{"layout", layout},
                  {"truth", truth},
                  {"tiles", to_json(options.grid)},
                  {"size", to_json(options.tile)},
                  {"overlap", options.overlap},
                  {"jitter", options.jitter},
                  {"backlash", options.backlash},
                  {"angle", options.angle},
                  {"shading", options.shading},
                  {"sensor_pattern", options.sensor_pattern},
                  {"noise", options.noise},
                  {"empty", options.empty},
                  {"seed", options.seed},
                  {"seconds", seconds}};
  return summary;
}

}  // namespace subpix::cli
