// A team is the threads that work on one item together: a single one on the CPU (Solo), a thread block on
// the GPU (cuda::Crew). Code written against a team runs on both. Every member makes every call, and what
// a call wrote is visible to all when it returns.
#pragma once

#include <array>

#include "core/portable.h"
#include "subpix/geometry.h"

namespace subpix {

struct Best {
  float value = -kInfinity;
  int index = -1;
};

struct Solo {
  template <class Work>
  void once(Work work) const {
    work();
  }

  template <class Work>
  void each(int count, Work work) const {
    for (int i = 0; i < count; ++i) work(i);
  }

  /// No call may read what another writes, so that the compiler can give each a lane.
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

  /// For each k below `count`, sets out[k] to the sums of terms(fetch(row, col)) over area(k). Both return
  /// arrays, and the terms of an array of zeros are zero. Fetching comes apart so that the terms vectorise
  /// even where it cannot.
  template <std::size_t kSums, class Area, class Fetch, class Terms>
  void sum_areas(int count, Area area, Fetch fetch, Terms terms, std::array<float, kSums>* out) const {
    using Sample = decltype(fetch(0, 0));
    constexpr int kFields = std::tuple_size_v<Sample>;
    constexpr int kLanes = 16;
    constexpr int kChunk = 4 * kLanes;
    for (int k = 0; k < count; ++k) {
      float lanes[kSums][kLanes]{};
      float chunk[kFields][kChunk];
      int held = 0;
      const auto put = [&](const Sample& sample) {
        for (int field = 0; field < kFields; ++field) chunk[field][held] = sample[field];
        ++held;
      };
      const auto add_chunk = [&] {
        each(held / kLanes, kLanes, [&](int group, int lane) {
          Sample sample;
          SUBPIX_FLAT
          for (int field = 0; field < kFields; ++field) sample[field] = chunk[field][group * kLanes + lane];
          const std::array<float, kSums> own = terms(sample);
          SUBPIX_FLAT
          for (std::size_t i = 0; i < kSums; ++i) lanes[i][lane] += own[i];
        });
        held = 0;
      };
      const Rect rect = area(k);
      for (auto row = static_cast<int>(rect.row); row < rect.end_row(); ++row) {
        for (auto col = static_cast<int>(rect.col); col < rect.end_col(); ++col) {
          put(fetch(row, col));
          if (held == kChunk) add_chunk();
        }
      }
      while (held % kLanes != 0) put({});
      add_chunk();
      out[k] = {};
      for (int lane = 0; lane < kLanes; ++lane) {
        for (std::size_t i = 0; i < kSums; ++i) out[k][i] += lanes[i][lane];
      }
    }
  }

  /// The largest value whose index is accepted; the first of equals.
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

  /// The largest term(i); minus infinity if there is none.
  template <class Term>
  [[nodiscard]] auto largest(int count, Term term) const {
    decltype(term(0)) found = -kInfinity;
    for (int i = 0; i < count; ++i) found = greater(found, term(i));
    return found;
  }

  /// The first index that is accepted, or `count`.
  template <class Accept>
  [[nodiscard]] int first(int count, Accept accept) const {
    int i = 0;
    while (i < count && !accept(i)) ++i;
    return i;
  }
};

}  // namespace subpix
