// A team is the threads that work on one item together: a single one on the CPU (SerialTeam), a thread block
// on the GPU (cuda::BlockTeam). Code written against a team runs on both. Every member makes every call, and
// what a call wrote is visible to all when it returns.
#pragma once

#include "core/portable.h"

namespace subpix {

/// The largest value of an array, and its index; the index is -1 if no value was accepted.
struct Best {
  float value = -kInfinity;
  int index = -1;
};

struct SerialTeam {
  template <class Work>
  void once(Work work) const {
    work();
  }

  template <class Work>
  void each(int count, Work work) const {
    for (int i = 0; i < count; ++i) work(i);
  }

  /// Calls work(row, col) over a rectangle. No call may read what another writes, so that the compiler can
  /// give each a lane.
  template <class Work>
  void each(int rows, int cols, Work work) const {
    for (int row = 0; row < rows; ++row) {
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
#pragma GCC ivdep
#endif
      for (int col = 0; col < cols; ++col) work(row, col);
    }
  }

  /// The sum of term(row, col).
  template <class Term>
  [[nodiscard]] float sum(int rows, int cols, Term term) const {
    float total = 0;
    for (int row = 0; row < rows; ++row) {
      float part = 0;
      for (int col = 0; col < cols; ++col) part += term(row, col);
      total += part;
    }
    return total;
  }

  /// The largest value whose index is accepted. Of equal values, the first is taken.
  template <class Accept>
  [[nodiscard]] Best best(const float* values, int count, Accept accept) const {
    constexpr int kRun = 16;  // Few runs hold a higher value, and the compiler vectorises the test for one.
    Best found;
    for (int first = 0; first < count; first += kRun) {
      const int end = lesser(first + kRun, count);
      int higher = 0;
      for (int i = first; i < end; ++i) higher += values[i] > found.value ? 1 : 0;
      for (int i = first; higher > 0 && i < end; ++i) {
        if (values[i] > found.value && accept(i)) found = {values[i], i};
      }
    }
    return found;
  }

  /// The largest term(i), or minus infinity if `count` is zero.
  template <class Term>
  [[nodiscard]] auto largest(int count, Term term) const {
    decltype(term(0)) found = -kInfinity;
    for (int i = 0; i < count; ++i) found = greater(found, term(i));
    return found;
  }

  /// The first index that is accepted, or `count` if none is.
  template <class Accept>
  [[nodiscard]] int first(int count, Accept accept) const {
    int i = 0;
    while (i < count && !accept(i)) ++i;
    return i;
  }
};

}  // namespace subpix
