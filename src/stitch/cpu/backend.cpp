#include "stitch/backend.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>

#include "core/parallel.h"
#include "dsp/cpu/correlate.h"
#include "stitch/cpu/kernels.h"
#include "stitch/match/refine.h"

namespace subpix::stitch {
namespace {

/// One thread's buffers for correlating a pair.
template <class Real>
class Search {
 public:
  /// Raw pixels fill the period by reflection; band-passed ones, whose mean is zero, are padded with zeros.
  void prepare(const Task& task, Treatment treatment) {
    pitch_ = dsp::cpu::pitch_for(task.period.cols);
    const auto fill = [&](const TileView& tile, Rect area, Buffer<Real>& memory) {
      if (treatment == Treatment::raw) area = {area.row, area.col, task.period.rows, task.period.cols};
      Real* plane = memory.reserve(task.period.rows * pitch_);
      cpu::prepare(tile, {area, whole(tile.size)}, treatment, plane, pitch_, rings_);
      for (Index y = 0; y < task.period.rows; ++y)
        std::fill(plane + y * pitch_ + (y < area.rows ? area.cols : 0), plane + (y + 1) * pitch_, 0);
    };
    fill(task.first, task.first_area, first_);
    fill(task.second, task.second_area, second_);
  }

  const std::vector<Peak<Real>>& find_peaks(const Task& task, const dsp::Whitening<Real>& whitening) {
    Real* values = surface_.reserve(task.period.area() + 2 * kMaxLanes);
    correlator_.correlate({first_.data(), pitch_, whole(task.period)},
                          {second_.data(), pitch_, whole(task.period)}, whitening, values);
    const Surface<Real> surface = task.surface(values);
    Real* cells = cells_.reserve(surface.cells());
    for (int band = 0; band < surface.bands(); ++band) {
      for (int x = 0; x < surface.cols(); ++x)
        cells[band * surface.cols() + x] = surface.cell_maximum(band, x, nullptr, 0);
    }
    peaks_.resize(task.peaks);
    pick_peaks(SerialTeam{}, surface, cells, task.peaks, peaks_.data());
    return peaks_;
  }

  [[nodiscard]] OverlapSums<double> overlap_sums(Pixel lag, const Rect& shared) const {
    return cpu::overlap_sums(first_.data() + (shared.row + lag.row) * pitch_ + shared.col + lag.col,
                             second_.data() + shared.row * pitch_ + shared.col, pitch_, shared.size());
  }

 private:
  Index pitch_ = 0;
  Buffer<Real> first_;
  Buffer<Real> second_;
  Buffer<Real> rings_;
  Buffer<Real> surface_;
  Buffer<Real> cells_;
  std::vector<Peak<Real>> peaks_;
  dsp::cpu::WhitenedCorrelator<Real> correlator_;
};

/// One thread's way through a whole task: correlation, the choice of a reading, and refinement.
class Worker {
 public:
  [[nodiscard]] Finding run(const Task& task) {
    search_.prepare(task, Treatment::compressed);
    Finding finding =
        choose(task, search_.find_peaks(task, {.half = true}).data(), [&](int /*reading*/, Pixel lag) {
          const Rect shared = task.shared(lag);
          return likeness(search_.overlap_sums(lag, shared), static_cast<double>(shared.area()));
        });
    for (int attempt = 1; finding.state == Finding::State::refining; ++attempt)
      refine_step(task, seam_peak_kernel(), lag_sums(task, finding.best.lag), attempt == kRefineTries,
                  finding);
    return finding;
  }

 private:
  [[nodiscard]] LagSums lag_sums(const Task& task, Pixel lag) {
    const RefineCrops crops = refine_crops(task, lag);
    first_.reshape(crops.first.area.size());
    second_.reshape(crops.second.area.size());
    cpu::prepare(task.first, crops.first, Treatment::band_passed, first_.row(0), first_.pitch(), scratch_);
    cpu::prepare(task.second, crops.second, Treatment::band_passed, second_.row(0), second_.pitch(),
                 scratch_);
    float cross[dsp::kPatchArea + 2 * kMaxLanes];
    float sums[dsp::kPatchArea + 2 * kMaxLanes];
    float squares[dsp::kPatchArea + 2 * kMaxLanes];
    dsp::cpu::correlate_direct(second_, first_, cross);
    dsp::cpu::box_sums(first_, second_.size(), sums, squares, boxes_);
    LagSums all{{}, {}, dsp::cpu::moments(second_).squares};
    std::copy_n(cross, dsp::kPatchArea, all.cross);
    std::copy_n(squares, dsp::kPatchArea, all.first_squares);
    return all;
  }

  Search<float> search_;
  dsp::cpu::Patch first_;
  dsp::cpu::Patch second_;
  Buffer<float> scratch_;
  Buffer<float> boxes_;
};

template <class Real>
PhaseSums phase_sums(Search<Real>& search, const Task& task, Treatment scored) {
  search.prepare(task, Treatment::raw);
  const auto& peaks =
      search.find_peaks(task, phase_whitening<Real>(search.overlap_sums({}, whole(task.period))));
  if (scored != Treatment::raw) search.prepare(task, scored);
  return gather(task, peaks,
                [&](int /*reading*/, Pixel lag) { return search.overlap_sums(lag, task.shared(lag)); });
}

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(Index memory) : memory_(memory) {}

  [[nodiscard]] Traits traits() const override {
    // A batch holds enough tiles that the threads seldom wait for each other at its end.
    return {std::max(3 * tbb::this_task_arena::max_concurrency(), 12), Index{640} << 20};
  }

  const float* begin(int slots, Index findings, std::span<const float> pattern) override {
    slots_.resize(slots);
    findings_.assign(findings, {});
    return pattern.data();
  }

  TileView load(int slot, const ImageSource& tile) override {
    const ImageInfo& info = tile.info();
    if (const ImageView* view = tile.view(); view != nullptr && view->memory() == Memory::host)
      return {static_cast<const char*>(view->at({0, 0})), view->row_bytes(), info.size, info.type,
              no_data_of<double>(info)};
    const Index row_bytes = info.size.cols * sample_bytes(info.type);
    char* data = slots_[slot].reserve(info.size.rows * row_bytes);
    tile.read(whole(info.size), data, row_bytes);
    return {data, row_bytes, info.size, info.type, no_data_of<double>(info)};
  }

  void submit(std::span<Task> tasks) override {
    // The largest tasks go first, so that the threads end together.
    std::ranges::stable_sort(tasks, std::greater{}, [](const Task& task) { return task.period.area(); });
    const Index count = std::min(affordable_workers(tasks.front().period), std::ssize(tasks));
    if (count > std::ssize(workers_)) workers_.resize(count);
    std::atomic<std::size_t> next = 0;
    parallel_each(count, [&](Index worker) {
      for (std::size_t i = next++; i < tasks.size(); i = next++)
        findings_[tasks[i].index] = workers_[worker].run(tasks[i]);
    });
  }

  void finish(std::span<Finding> findings) override { std::ranges::copy(findings_, findings.begin()); }

  void free_host_scratch() override { workers_.clear(); }

  PhaseSums correlate(const Task& task, Treatment scored, bool in_double) override {
    return in_double ? phase_sums(in_double_, task, scored) : phase_sums(in_single_, task, scored);
  }

 private:
  [[nodiscard]] Index affordable_workers(Size period) const {
    constexpr Index kBytesPerPixel = 7 * sizeof(float);
    // Searches of whole tiles, which are few, should not set the process's peak.
    constexpr Index kModestBytes = Index{320} << 20;
    constexpr Index kFewestWorkers = 4;
    const Index bytes = kBytesPerPixel * period.area();
    const Index modest = std::max(kModestBytes / bytes, kFewestWorkers);
    const Index workers = memory_ > 0 ? std::clamp<Index>(memory_ / bytes, 1, modest) : modest;
    return std::min<Index>(workers, tbb::this_task_arena::max_concurrency());
  }

  Index memory_;
  std::vector<Buffer<char>> slots_;
  std::vector<Worker> workers_;
  std::vector<Finding> findings_;
  Search<float> in_single_;
  Search<double> in_double_;
};

}  // namespace

std::unique_ptr<Backend> cpu_backend(Index memory) {
  return std::make_unique<CpuBackend>(memory);
}

}  // namespace subpix::stitch
