// The GPU's kernels. Each works on a batch of tasks of one period.
#pragma once

#include "core/cuda/runtime.h"
#include "dsp/whitening.h"
#include "stitch/match/refine.h"

namespace subpix::stitch::cuda {

struct Batch {
  const Task* tasks;  ///< The tasks are in device memory, as is every array that the functions below take.
  int count;
  Size period;
  int most_peaks;
  int most_cells;
  Size most_refined;
  cudaStream_t stream;

  [[nodiscard]] constexpr int readings() const { return most_peaks * kReadingsPerPeak; }
  /// The size of the planes that refinement uses, with a margin for the lags.
  [[nodiscard]] constexpr Size refined() const {
    return {most_refined.rows + 2 * dsp::kPatchReach, round_up(most_refined.cols + 2 * dsp::kPatchReach, 16)};
  }
};

/// Fills two packed planes of the period for each task: by reflection if raw, and otherwise padded with
/// zeros.
template <class Real>
void prepare_areas(const Batch& batch, Treatment treatment, Real* planes);

/// How many blocks share a task's overlap, on attempts from 1. Few tasks need a second, and idle blocks take
/// time.
constexpr int blocks_per_overlap(int attempt) {
  return attempt == 1 ? 32 : 6;
}

/// Fills the crops of each task that is being refined, into two planes of Batch::refined().
void prepare_overlaps(const Batch& batch, int attempt, const Finding* findings, float* planes);

/// Makes, from each of `count` pairs of half spectra, one that transforms back to their whitened correlation.
template <class Real>
void whiten(const Complex<Real>* pairs, int count, Size period, const dsp::Whitening<Real>& whitening,
            Complex<Real>* products, cudaStream_t stream);

/// Finds each surface's peaks. `cells` is scratch, with most_cells for each task.
template <class Real>
void find_peaks(const Batch& batch, const Real* surfaces, Real* cells, Peak<Real>* peaks);

/// A reading's sums come in this many parts, to be added in order.
inline constexpr int kSumParts = 16;

template <class Real>
constexpr OverlapSums<double> joined(const OverlapSums<Real>* parts) {
  OverlapSums<double> all{};
  for (int part = 0; part < kSumParts; ++part) {
    for (int term = 0; term < OverlapSums<Real>::terms; ++term) all.sum[term] += parts[part].sum[term];
  }
  return all;
}

template <class Real>
void sum_readings(const Batch& batch, const Real* planes, const Peak<Real>* peaks, OverlapSums<Real>* parts);

/// Writes each task's finding at its index.
void choose_readings(const Batch& batch, const Peak<float>* peaks, const OverlapSums<float>* parts,
                     Finding* findings);

/// How many partial sums refine_once() needs for each task.
[[nodiscard]] int lag_parts(Size most_refined);

void refine_once(const Batch& batch, const float* planes, int attempt, LagSums* parts, Finding* findings);

}  // namespace subpix::stitch::cuda
