// Registration of tiles in memory. compare_stitch.py times whole runs from files, beside ASHLAR.
#include <tbb/parallel_for.h>

#include "register.h"
#include "subpix/phase_correlation.h"
#include "subpix/simulate_scan.h"
#include "subpix/stitch.h"
#include "support/images.h"

namespace subpix::test {
namespace {

/// Tiles of MIST's published size, in the memory of the device that is to read them.
class ResidentScan {
 public:
  ResidentScan(Size grid, Device::Kind kind)
      : scene_({.grid = grid}), host_(grid.area()), device_(grid.area()), views_(grid.area()) {
    tbb::parallel_for(Index{0}, grid.area(), [&](Index tile) {
      host_[tile] = Image<std::uint16_t>(*scene_.reader()(tile));
      views_[tile] = std::make_shared<ImageView>(
          kind == Device::Kind::cuda ? device_[tile].emplace(host_[tile].view()).view() : host_[tile].view());
      if (kind == Device::Kind::cuda) host_[tile] = {};
    });
  }

  [[nodiscard]] const std::vector<Tile>& tiles() const { return scene_.tiles(); }
  [[nodiscard]] std::shared_ptr<const ImageSource> operator()(Index tile) const { return views_[tile]; }

 private:
  ScanScene scene_;
  std::vector<Image<std::uint16_t>> host_;
  std::vector<std::optional<DeviceCopy>> device_;
  std::vector<std::shared_ptr<const ImageSource>> views_;
};

/// `pairs` is the seams a second of the whole registration. `pairwise` leaves out the sensor's pattern and
/// the solve, but not the extra searches of the survey.
void register_scan(benchmark::State& state, Size grid, const Execution& execution) {
  const ResidentScan scan(grid, execution.device.kind);
  StitchPlan plan({}, execution);
  // The first run allocates the plan's buffers.
  StitchResult result = plan.run(scan.tiles(), std::cref(scan));
  double pair_seconds = 0;
  for ([[maybe_unused]] auto turn : state) {
    result = plan.run(scan.tiles(), std::cref(scan));
    pair_seconds += result.summary.pair_seconds;
  }
  const auto pairs = static_cast<double>(result.seams.size());
  state.counters["pairs"] = {pairs, benchmark::Counter::kIsIterationInvariantRate};
  state.counters["pairwise"] = pairs * static_cast<double>(state.iterations()) / pair_seconds;
  state.counters["measured"] = static_cast<double>(result.summary.count(SeamStatus::measured)) / pairs;
}

void correlate_whole_tiles(benchmark::State& state, bool in_double, const Execution& execution) {
  const ResidentScan scan({1, 2}, execution.device.kind);
  PhaseCorrelator correlator({.double_precision = in_double}, execution);
  benchmark::DoNotOptimize(correlator.run(*scan(0), *scan(1)));
  for ([[maybe_unused]] auto turn : state) benchmark::DoNotOptimize(correlator.run(*scan(0), *scan(1)));
}

[[maybe_unused]] const bool kRegistered = [] {
  const Execution cpu{{Device::Kind::cpu}};
  const Execution cuda{{Device::Kind::cuda}};
  add_benchmark("stitch/cpu/one_thread", register_scan, Size{12, 12}, Execution{cpu.device, 1});
  add_benchmark("stitch/cpu/all_threads", register_scan, Size{12, 12}, cpu);
  add_benchmark("stitch/cuda/resident", register_scan, Size{42, 59}, cuda);
  add_benchmark("phase_correlation/cpu/single", correlate_whole_tiles, false, cpu);
  add_benchmark("phase_correlation/cpu/double", correlate_whole_tiles, true, cpu);
  add_benchmark("phase_correlation/cuda/single", correlate_whole_tiles, false, cuda);
  add_benchmark("phase_correlation/cuda/double", correlate_whole_tiles, true, cuda);
  return true;
}();

}  // namespace
}  // namespace subpix::test
