// Matches one block on one thread.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "dsp/cpu/correlate.h"
#include "offsets/cpu/conditioner.h"
#include "offsets/cpu/parts.h"
#include "offsets/cpu/weighted_search.h"
#include "offsets/refine/shape.h"

namespace subpix::offsets::cpu {

class Worker final : public Matcher {
 public:
  void begin(const SweepInputs& inputs) { inputs_ = inputs; }
  void load(const Footprints& block);
  void match(const Batch& batch, std::span<Outcome> out, Watch& watch) override;

 private:
  void prepare_for(const Setup& setup);
  void deform_pattern(const Window& window, const Gradient& gradient);
  [[nodiscard]] Plane<float> chip_at_phase(const Rect& chip, HalfLag phase);
  /// Correlates a cell. With one store it searches the whole lags, and else each half phase in turn.
  void search_cell(const Cell& cell, std::span<const CellStore> stores, int index);
  /// `phase` is that of the cells, if they lie between the whole lags.
  [[nodiscard]] Search search_window(const Window& window, const WindowCells& cells,
                                     std::optional<HalfLag> phase);
  [[nodiscard]] Outcome finish(const Window& window, const Gradient& gradient, const Search& search);

  SweepInputs inputs_{};
  Setup setup_{};  ///< The setup of the current batch.
  Conditioner reference_;
  Conditioner secondary_;
  Planes patterns_;  ///< The reference's planes, or those of the window that was last deformed.
  Buffer<float> deformed_;
  Buffer<float> scratch_;
  std::optional<dsp::cpu::FftCorrelator> fft_;
  dsp::cpu::Patch pattern_;
  dsp::cpu::Patch chip_;
  PartSummer parts_;
  WeightedSearch weighted_;
  std::vector<CellLevels> levels_;
  Buffer<float> cell_surfaces_;
  Buffer<float> surface_;
  Buffer<float> box_scratch_;
  Workspace workspace_{};
  ShapeWorkspace shape_{};
  CoherentWorkspace coherent_{};
};

}  // namespace subpix::offsets::cpu
