// Matches one block on one thread.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "dsp/cpu/correlate.h"
#include "offsets/cpu/conditioner.h"
#include "offsets/workspace.h"

namespace subpix::offsets::cpu {

class Worker {
 public:
  void begin(const Job& job);
  void match(const Block& block, std::span<Match> out, Watch& watch);

 private:
  void search_cell(const Cell& cell, const CellStore& store, int index);
  [[nodiscard]] Search search_window(const WindowCells& cells);
  void sum_parts(const FineRequest& request);

  Job job_{};
  Conditioner reference_;
  Conditioner secondary_;
  std::optional<dsp::cpu::FftCorrelator> fft_;
  dsp::cpu::Patch pattern_;
  dsp::cpu::Patch chip_;
  dsp::cpu::Patch fine_pattern_;
  dsp::cpu::Patch fine_chip_;
  std::vector<CellLevels> levels_;
  Buffer<float> cell_surfaces_;
  Buffer<float> surface_;
  Buffer<float> box_scratch_;
  Workspace workspace_{};
};

}  // namespace subpix::offsets::cpu
