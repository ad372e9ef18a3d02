// The GPU refines a batch in rounds. Each sums the parts that its windows ask for, once however many ask, and
// then takes each window one step on. Most windows need one round.
#pragma once

#include "core/cuda/runtime.h"
#include "offsets/refine/match.h"

namespace subpix::offsets::cuda {

using namespace subpix::cuda;

/// The sums of a whole_part(), about levels of its own. So they do not depend on which window asked first.
struct alignas(16) SharedSums {
  float cross[dsp::kPatchArea];
  float sums[dsp::kPatchArea];
  float squares[dsp::kPatchArea];
  float pattern[2];
  float pattern_level;
  float chip_level;
};

struct Pending {
  int window;
  Refinement next;
};

/// A task is one part of one of the round's windows, and is numbered so.
struct Round {
  const Window* windows;
  const Search* searches;
  const Pending* pending;  ///< It is null in the first round, which has every window of the batch.
  int count;
  Plane<float> reference;  ///< The fine planes. Their rows begin on multiples of 8 bytes.
  Plane<float> secondary;
  int* owners;       ///< For each task, the one that holds its sums.
  SharedSums* sums;  ///< The sums of each task that is an owner.

  [[nodiscard]] constexpr Pending at(int k) const {
    return pending != nullptr ? pending[k] : Pending{k, {searches[k].first.lag}};
  }
  [[nodiscard]] constexpr bool wanted(int k) const { return pending != nullptr || wants_rigid(searches[k]); }
  [[nodiscard]] constexpr FineRequest request(const Setup& setup, int k) const {
    const Pending own = at(k);
    return fine_request(setup, windows[own.window], searches[own.window], own.next);
  }
};

/// A hash table in which equal tasks find each other. Everything but `distinct` begins as zero.
struct Claims {
  int* table;  ///< The table uses open addressing. Each entry is a task plus one.
  int bits;    ///< The table has 2^bits entries, which exceeds the number of tasks.
  int* distinct;
  int* distinct_count;
};

/// Fills the round's owners and sums.
void sum_parts(const Setup& setup, const Round& round, const Claims& claims, cudaStream_t stream);

}  // namespace subpix::offsets::cuda
