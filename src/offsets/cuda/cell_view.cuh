// One cell's pixels, as the correlators take them.
#pragma once

#include "offsets/cuda/kernels.h"

namespace subpix::offsets::cuda {

/// Part of a coarse plane, less a level, and zero where it is missing.
struct Levelled {
  const float* data;
  int pitch;
  int rows;
  int cols;
  float level;

  __device__ Levelled(const Plane<float>& plane, const Rect& area, float removed)
      : data(plane.at(area.row, area.col)),
        pitch(plane.pitch),
        rows(area.rows),
        cols(area.cols),
        level(removed) {}

  /// The sample less the level, or NaN where it is missing.
  __device__ float raw(int y, int x) const { return __ldg(data + (y * pitch + x)) - level; }

  __device__ float at(int y, int x) const {
    const float value = raw(y, x);
    return value == value ? value : 0;
  }

  /// The same as at(), with zeros below and to the right. The load is made either way, since a branch would
  /// hold up the loads after it.
  __device__ float padded(int y, int x) const {
    const float value = at(min(y, rows - 1), min(x, cols - 1));
    return y < rows && x < cols ? value : 0;
  }
};

/// Whether sum_boxes() found the cell wanted and its pattern whole.
__device__ inline bool searchable(const CellBatch& batch, int index) {
  return batch.cells[index].rows != 0 && batch.store.levels[index].pattern_squares < kInfinity;
}

__device__ inline Levelled pattern_of(const CellBatch& batch, int index) {
  return {batch.reference, batch.cells[index].pattern(), batch.store.levels[index].pattern_mean};
}

__device__ inline Levelled chip_of(const CellBatch& batch, int index) {
  return {batch.secondary, batch.cells[index].chip(batch.search), batch.store.levels[index].chip_level};
}

}  // namespace subpix::offsets::cuda
