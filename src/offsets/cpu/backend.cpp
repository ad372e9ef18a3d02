#include "offsets/backend.h"

#include <optional>
#include <span>
#include <vector>

#include "core/cpu/simd.h"
#include "core/pool.h"
#include "dsp/cpu/correlate.h"
#include "offsets/cpu/conditioner.h"
#include "offsets/cpu/parts.h"
#include "offsets/cpu/weighted_search.h"
#include "offsets/range/binning.h"
#include "offsets/refine/match.h"

namespace subpix::offsets {
namespace cpu {
namespace {

using dsp::cpu::Patch;

/// The floats that a surface takes, with room for the vectors that overrun it.
Index surface_floats(const Setup& setup) {
  return round_up(setup.lags().area(), kMaxLanes) + 2 * kMaxLanes;
}

/// Matches one block on one thread.
class Worker final : public Matcher {
 public:
  void begin(const SweepInputs& inputs) { inputs_ = inputs; }
  void load(const Footprints& block) {
    reference_.load(inputs_.reference, block.reference, inputs_.filter);
    secondary_.load(inputs_.secondary, block.secondary, inputs_.filter);
  }

  void match(const Batch& batch, std::span<Outcome> out, Watch& watch) override {
    prepare_for(batch.setup);
    patterns_ = reference_.planes();
    const Strategy& strategy = setup_.strategy;
    const auto cols = static_cast<int>(strategy.across.count(batch.shape.cols));
    const Index held = Index{strategy.down.span} * cols;
    const Index floats = surface_floats(setup_);
    const int phases = batch.half_lags ? kHalfPhases : 1;
    levels_.resize(phases * held);
    float* surfaces = cell_surfaces_.reserve(phases * 3 * held * floats);
    CellStore stores[kHalfPhases];
    for (int k = 0; k < phases; ++k)
      stores[k] = {&levels_[k * held], surfaces + k * 3 * held * floats, floats, strategy.down.span, cols};

    // Each cell is searched just before its first window, which then finds its pixels and sums in cache.
    for (int i = 0; i < batch.shape.rows; ++i) {
      for (int j = 0; j < batch.shape.cols; ++j) {
        const Index index = i * batch.shape.cols + j;
        const Window& window = batch.windows[index];
        const Gradient gradient = batch.gradients.empty() ? Gradient{} : batch.gradients[index];
        if (!batch.gradients.empty()) deform_pattern(window, gradient);

        const WindowCells cells = strategy.cells_of(stores[0], i, j);
        for (int y = cells.row + (i == 0 ? 0 : cells.rows - strategy.down.per_step);
             y < cells.row + cells.rows; ++y) {
          for (int x = cells.col + (j == 0 ? 0 : cells.cols - strategy.across.per_step);
               x < cells.col + cells.cols; ++x) {
            const Cell& cell = batch.cells[Index{y} * cols + x];
            if (cell.rows == 0) continue;
            search_cell(cell, std::span(stores, phases), stores[0].index(y, x));
            watch.advance(0);
          }
        }
        if (window.status != Status::measured) continue;
        Search search{};
        for (int k = 0; k < phases; ++k) {
          const Search found = search_window(window, strategy.cells_of(stores[k], i, j),
                                             batch.half_lags ? std::optional(half_phase(k)) : std::nullopt);
          search = batch.half_lags ? add_phase(setup_, search, found, k) : found;
        }
        out[index] = finish(window, gradient, search);
        watch.advance(0);
      }
    }
  }

  void fit_sides(const Setup& setup, std::span<const SideStart> starts, std::span<Outcome> out,
                 Watch& watch) override {
    for (std::size_t k = 0; k < starts.size(); ++k) {
      prepare_for_shape(setup, starts[k].window, starts[k].shape.gradient);
      out[k] = run_one_side(setup, starts[k], inputs_.shape, reference_.planes(), secondary_.planes(),
                            shape_buffers_, scratch_);
      watch.advance(0);
    }
  }

 private:
  void prepare_for_shape(const Setup& setup, const Window& window, const Gradient& gradient) {
    reference_.prepare(grown(setup.pattern(window), kSlopeMargin, kSlopeMargin));
    secondary_.prepare(shape_reach(setup, window, gradient));
  }

  void prepare_for(const Setup& setup) {
    const bool first = setup_.window == Size{};
    if (first || setup.largest_chip() != setup_.largest_chip() ||
        setup.strategy.correlator != setup_.strategy.correlator) {
      Size capacity = setup.largest_chip();
      fft_.reset();
      if (setup.strategy.correlator == Correlator::fft) capacity = fft_.emplace(capacity).padded();
      pattern_ = Patch(capacity);
      chip_ = Patch(capacity);
    }
    parts_.begin(setup.window, setup.strategy.across.step);
    surface_.reserve(surface_floats(setup));
    setup_ = setup;
  }

  void deform_pattern(const Window& window, const Gradient& gradient) {
    const Rect area = setup_.pattern(window);
    const Size margin = Deformation(gradient).margin(area.size());
    reference_.prepare(grown(area, margin.rows, margin.cols));
    float* memory = deformed_.reserve(5 * area.area() + kMaxLanes);
    patterns_ = {{memory, area.cols, area}, {memory + area.area(), 2 * area.cols, doubled(area)}};
    run_deform(inputs_.deform, gradient, reference_.planes(), patterns_, scratch_);
  }

  [[nodiscard]] Plane<float> chip_at_phase(const Rect& chip, HalfLag phase) {
    const Plane<float> out{scratch_.reserve(chip.area() + kMaxLanes), chip.cols, chip};
    SerialTeam{}.each(static_cast<int>(chip.rows), static_cast<int>(chip.cols),
                      [out, phase, planes = secondary_.planes()](int y, int x) {
                        out.data[y * out.pitch + x] =
                            at_phase(planes, out.area.row + y, out.area.col + x, phase.down, phase.across);
                      });
    return out;
  }

  /// Correlates a cell. With one store it searches the whole lags, and else each half phase in turn.
  void search_cell(const Cell& cell, std::span<const CellStore> stores, int index) {
    const Rect pattern = cell.pattern();
    reference_.prepare(pattern);
    const dsp::cpu::Mean pattern_mean = dsp::cpu::mean(patterns_.coarse, pattern);
    CellLevels levels{static_cast<float>(pattern.area()), pattern_mean.value, kNan, 0, false};
    if (pattern_mean.count < pattern.area()) {
      for (const CellStore& store : stores) store.levels[index] = levels;
      return;
    }
    pattern_.assign(patterns_.coarse, pattern, pattern_mean.value, Patch::Gaps::keep);
    levels.pattern_squares = dsp::cpu::moments(pattern_).squares;

    const Rect chip = cell.chip(setup_.search);
    secondary_.prepare(grown(chip, kRefineMargin, kRefineMargin));
    for (int phase = 0; const CellStore& store : stores) {
      const Plane<float> plane =
          stores.size() == 1 ? secondary_.planes().coarse : chip_at_phase(chip, half_phase(phase++));
      const dsp::cpu::Mean chip_mean = dsp::cpu::mean(plane, chip);
      levels.chip_level = chip_mean.value;
      levels.chip_has_gaps = chip_mean.count < chip.area();
      store.levels[index] = levels;
      chip_.assign(plane, chip, chip_mean.value, Patch::Gaps::zero);
      if (fft_) {
        fft_->correlate(pattern_, chip_, store.cross(index));
      } else {
        dsp::cpu::correlate_direct(pattern_, chip_, store.cross(index));
      }
      dsp::cpu::box_sums(chip_, pattern.size(), store.sums(index), store.squares(index), box_scratch_);
    }
  }

  /// `phase` is that of the cells, if they lie between the whole lags.
  [[nodiscard]] Search search_window(const Window& window, const WindowCells& cells,
                                     std::optional<HalfLag> phase) {
    const CellLevels levels = join(cells);
    if (has_gaps(levels)) {
      const Rect chip = setup_.chip(window);
      secondary_.prepare(chip);
      const Coverage coverage = weighted_.correlate(
          patterns_.coarse, setup_.pattern(window),
          phase ? chip_at_phase(chip, *phase) : secondary_.planes().coarse, chip, surface_.data());
      return read_weighted_surface(SerialTeam{}, setup_, window, surface_.data(), coverage);
    }
    if (levels.pattern_squares == 0) return failed_search(Status::no_texture);
    join_surface(cells, levels, setup_.lags().area(), surface_.data());
    return read_whole_surface(SerialTeam{}, setup_, window, surface_.data(), cells, levels);
  }

  [[nodiscard]] Outcome finish(const Window& window, const Gradient& gradient, const Search& search) {
    Evidence evidence{};
    Evidence coherent{};
    evidence.gradient = gradient;
    if (wants_rigid(search)) {
      const bool rigid = patterns_.fine.data == reference_.planes().fine.data;
      const auto sum_parts = [&](const FineRequest& request) {
        parts_.sum(request, patterns_.fine, secondary_.planes().fine, rigid, workspace_.parts);
      };
      gather_evidence(setup_, window, search, workspace_, sum_parts, evidence);
    }
    if (wants_shape(setup_, window, search, evidence)) {
      prepare_for_shape(setup_, window, gradient);
      run_shape(setup_, window, search, inputs_.shape, reference_.planes(), secondary_.planes(),
                shape_buffers_, shape_, evidence);
    }
    if (wants_coherent(setup_, window, search, evidence)) {
      run_coherent(inputs_.coherent, coherent_task(setup_, window, search, evidence, secondary_.carriers()),
                   reference_.samples(), secondary_.samples(), scratch_, coherent_, coherent);
    }
    return conclude(setup_, window, search, evidence, &coherent);
  }

  SweepInputs inputs_{};
  Setup setup_{};  ///< The setup of the current batch.
  Conditioner reference_;
  Conditioner secondary_;
  Planes patterns_;  ///< The reference's planes, or those of the window that was last deformed.
  Buffer<float> deformed_;
  Buffer<float> scratch_;
  std::optional<dsp::cpu::FftCorrelator> fft_;
  Patch pattern_;
  Patch chip_;
  PartSummer parts_;
  WeightedSearch weighted_;
  std::vector<CellLevels> levels_;
  Buffer<float> cell_surfaces_;
  Buffer<float> surface_;
  Buffer<float> box_scratch_;
  Workspace workspace_{};
  ShapeBuffers shape_buffers_;
  FitWorkspace shape_{};
  CoherentWorkspace coherent_{};
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads) : threads_(threads) {}

  [[nodiscard]] BackendTraits traits(Size /*search*/) const override {
    // The costs were measured with AVX-512 on an EPYC core. Only their ratios matter, and those change little
    // with the vector's width.
    const SearchCosts costs{.direct_cell_tile = {1, simd_lanes()},
                            .direct_lag_tile = {dsp::cpu::kDirectLags, 1},
                            .direct_product = 0.04,
                            .fft_butterfly = 0.22,
                            .fft_start = 0,
                            .cell = 400,
                            .cell_sample = 0.9,
                            .join = 0.5};
    // Smaller blocks spend more on their margins, and larger ones leave the last-level cache.
    return {costs, {512, 1024}, Index{256} << 20, threads_, false, PartSummer::bytes(), 0, true};
  }

  [[nodiscard]] bool has_fft() const override { return true; }

  [[nodiscard]] Binned bin(const Input& input, Index factor, Index /*memory*/, Watch& watch) override {
    return binned(input, factor, watch);
  }

  int begin(const SweepInputs& inputs, int blocks, Index /*spare_bytes*/) override {
    workers_.resize(blocks);
    for (Worker& worker : workers_) worker.begin(inputs);
    idle_.reset(workers_);
    // Spare slots let threads go on while a slow block holds up those behind it. With fewer workers than
    // threads, they would only wait for one.
    return blocks < threads_ ? blocks : 4 * blocks;
  }

  void submit(int /*slot*/, const Footprints& /*block*/) override {}

  void lend(int /*slot*/, const Footprints& block, const std::function<void(Matcher&)>& work) override {
    idle_.lend([&](Worker& worker) {
      worker.load(block);
      work(worker);
    });
  }

 private:
  int threads_;
  std::vector<Worker> workers_;
  Pool<Worker> idle_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Backend> cpu_backend(int threads) {
  return std::make_unique<cpu::CpuBackend>(threads);
}

}  // namespace subpix::offsets
