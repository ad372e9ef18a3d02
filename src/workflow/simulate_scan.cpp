#include <fmt/format.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <utility>

#include "io/staging/output_file.h"
#include "io/staging/staged_file.h"
#include "subpix/io/image_file.h"
#include "subpix/workflow/simulate.h"
#include "workflow/run/run.h"
#include "workflow/summaries/draft.h"

namespace subpix::workflow {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLayout = "tiles.csv";
constexpr const char* kTruth = "truth.csv";

/// The numbers are padded to one width, so that the names sort in the scan's order.
std::vector<std::string> tile_names(const ScanScene& scene, Size grid) {
  const auto digits = std::max<std::size_t>(2, std::to_string(std::max(grid.rows, grid.cols) - 1).size());
  std::vector<std::string> names;
  for (const Tile& tile : scene.tiles()) {
    names.push_back(fmt::format("tile_r{0:0{2}}_c{1:0{2}}.tif", tile.cell->row, tile.cell->col, digits));
  }
  return names;
}

/// Each tile has one thread, since a file takes its rows from one thread at a time.
void write_tiles(const ScanScene& scene, const std::vector<std::string>& names, const io::WorkFolder& work,
                 const Execution& execution, const Progress& progress) {
  const int cores = tbb::this_task_arena::max_concurrency();
  const int threads = execution.threads > 0 ? std::min(execution.threads, cores) : cores;
  const Execution each{{}, 1, execution.memory > 0 ? std::max<Index>(execution.memory / threads, 1) : 0};
  std::mutex mutex;
  double done = 0;
  tbb::task_arena(threads).execute([&] {
    tbb::parallel_for(Index{0}, std::ssize(names), [&](Index tile) {
      const auto source = scene.reader()(tile);
      io::ImageWriter writer(work.file(names[tile]), {source->info()}, false);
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

void write_tables(const ScanScene& scene, const std::vector<std::string>& names, const io::WorkFolder& work) {
  std::string layout = "file,row,col\n";
  std::string truth = "file,x,y\n";
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Pixel cell = *scene.tiles()[i].cell;
    layout += fmt::format("{},{},{}\n", names[i], cell.row, cell.col);
    truth += fmt::format("{},{:.6f},{:.6f}\n", names[i], scene.truth()[i].col, scene.truth()[i].row);
  }
  io::write_file(work.file(kLayout), kLayout, layout);
  io::write_file(work.file(kTruth), kTruth, truth);
}

SummaryDraft summarise_scan(const ScanSceneOptions& options, const fs::path& folder, double seconds) {
  const std::string layout = folder / kLayout;
  const std::string truth = folder / kTruth;
  SummaryDraft summary("Wrote " + layout + " and its tiles");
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

/// The files appear in the folder together, or not at all.
void write_scan(const ScanScene& scene, const SimulateScanRequest& request, const Run& run) {
  const fs::path folder = request.folder;
  const std::vector<std::string> tiles = tile_names(scene, request.options.grid);
  std::vector<std::string> files = tiles;
  files.insert(files.end(), {kTruth, kLayout});  // The layout comes last, so it never names a missing tile.
  const auto require_replaceable = [&] {
    for (const std::string& name : files)
      io::StagedFile::require_replaceable(folder / name, request.overwrite, io::StagedFile::Kind::file);
  };
  require_replaceable();
  const io::WorkFolder work(folder / kLayout, request.overwrite);
  write_tiles(scene, tiles, work, run.execution(), run.progress());
  write_tables(scene, tiles, work);

  require_replaceable();  // Another run may have finished in the meantime.
  std::vector<std::pair<std::string, std::string>> moves;
  moves.reserve(files.size());
  for (const std::string& name : files) moves.emplace_back(work.file(name), folder / name);
  io::move_into_place(moves);
}

Summary simulate_scan(const SimulateScanRequest& request, const Run& run) {
  const ScanScene scene(request.options);
  run.begin_writing();
  if (request.folder.empty()) throw InputError("the folder has no name");
  std::error_code error;
  const bool made_folder = fs::create_directory(request.folder, error);
  if (error)
    throw InputError(
        fmt::format("{}: not a folder that can be written: {}", request.folder, error.message()));
  try {
    write_scan(scene, request, run);
  } catch (...) {
    if (made_folder) fs::remove(request.folder, error);  // This leaves a folder that is not empty.
    throw;
  }
  return summarise_scan(request.options, request.folder, run.seconds()).finished();
}

}  // namespace

Summary run(const SimulateScanRequest& request, const Observer& observer) {
  return perform("simulate", request, observer, simulate_scan);
}

}  // namespace subpix::workflow
