#include "disparity/dense/patches.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <vector>

#include "core/parallel.h"

namespace subpix::dense {
namespace {

/// What the pixels of a patch, or of a part of one, say of it.
struct Evidence {
  Index pixels = 0;
  Index distinct = 0;
  Index decisive = 0;
  Index outline = 0;  ///< The decisive pixels that had every rival in view.
  Index rivalled = 0;

  void add(const Evidence& more) {
    for (const auto count : {&Evidence::pixels, &Evidence::distinct, &Evidence::decisive, &Evidence::outline,
                             &Evidence::rivalled})
      this->*count += more.*count;
  }
};

/// Sets that can be joined. The first member of a set has the evidence of all.
class Patches {
 public:
  Index add(const Evidence& evidence) {
    parents_.push_back(size());
    evidence_.push_back(evidence);
    return parents_.back();
  }

  void join(Index a, Index b) {
    const auto [kept, joined] = std::minmax({root_of(a), root_of(b)});
    if (kept == joined) return;
    parents_[joined] = kept;
    evidence_[kept].add(evidence_[joined]);
  }

  Index root_of(Index member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

  [[nodiscard]] Index size() const { return std::ssize(parents_); }
  [[nodiscard]] const Evidence& evidence(Index root) const { return evidence_[root]; }

 private:
  std::vector<Index> parents_;
  std::vector<Evidence> evidence_;
};

/// Adjacent pixels of one row that have like disparities.
struct Run {
  Index first;  ///< The place of its first pixel, counted from the map's.
  Index length;
  Index patch;  ///< The number of its patch within its band.
};

/// The patches within some rows, which one thread finds.
struct Band {
  std::vector<Run> runs;
  std::vector<Evidence> patches;
  std::vector<Index> top;  ///< These two give the patch of each pixel in the first row, and in the last.
  std::vector<Index> bottom;
  Index first_patch = 0;  ///< The number of its first patch among those of all bands.
};

bool alike(float a, float b) {
  return std::abs(a - b) <= 1;
}

Band find_patches(const PixelMap& map, const Rect& area, const Rect& contested) {
  Band band;
  Patches sets;
  std::vector<Index>& above = band.bottom;
  above.resize(area.cols);
  for (Index row = area.row; row < area.end_row(); ++row) {
    const float* own = map.disparity.row(row);
    const float* upper = map.disparity.row(row - 1);
    const std::uint8_t* marks = &map.marks[row * area.cols];
    const Rect open = overlap(contested, {row, 0, 1, area.cols});
    for (Index col = 0; col < area.cols;) {
      if (std::isnan(own[col])) {
        ++col;
        continue;
      }
      const Index first = col;
      while (alike(own[col + 1], own[col])) ++col;
      ++col;
      const auto count = [marks](Mark mark, Index from, Index end) {
        Index sum = 0;
        for (Index x = from; x < end; ++x) sum += marks[x] & mark;
        return sum / mark;
      };
      const Index number = sets.add(
          {col - first, count(kDistinct, first, col), count(kDecisive, first, col),
           open.empty() ? 0 : count(kDecisive, std::max(first, open.col), std::min(col, open.end_col())),
           count(kRivalled, first, col)});
      band.runs.push_back({own + first - map.disparity.row(0), col - first, number});
      for (Index x = first, last = -1; row > area.row && x < col; ++x) {
        if (above[x] != last && alike(own[x], upper[x])) sets.join(number, last = above[x]);
      }
      std::fill(above.begin() + first, above.begin() + col, number);
    }
    if (row == area.row) band.top = above;
  }
  // A root comes before the rest of its set.
  for (Index number = 0; number < sets.size(); ++number) {
    const Index root = sets.root_of(number);
    band.runs[number].patch = root == number ? std::ssize(band.patches) : band.runs[root].patch;
    if (root == number) band.patches.push_back(sets.evidence(root));
  }
  for (std::vector<Index>* line : {&band.top, &band.bottom}) {
    for (Index& run : *line) run = band.runs.empty() ? 0 : band.runs[run].patch;
  }
  return band;
}

}  // namespace

Index drop_doubtful_patches(PixelMap& map, Index fewest, const Rect& contested, Picture* guesses) {
  constexpr Index kRows = 32;
  const Size size = map.disparity.size();
  std::vector<Band> bands(ceil_div(size.rows, kRows));
  parallel_for(std::ssize(bands), [&](Index k) {
    bands[k] = find_patches(map, overlap({k * kRows, 0, kRows, size.cols}, whole(size)), contested);
  });
  Patches all;
  for (Index k = 0; k < std::ssize(bands); ++k) {
    Band& band = bands[k];
    band.first_patch = all.size();
    for (const Evidence& patch : band.patches) all.add(patch);
    for (Index col = 0; k > 0 && col < size.cols; ++col) {
      if (alike(map.disparity.row(k * kRows)[col], map.disparity.row(k * kRows - 1)[col]))
        all.join(band.first_patch + band.top[col], bands[k - 1].first_patch + bands[k - 1].bottom[col]);
    }
  }
  for (Band& band : bands) {
    for (Index k = 0; k < std::ssize(band.patches); ++k)
      band.patches[k] = all.evidence(all.root_of(band.first_patch + k));
  }

  if (guesses != nullptr) {
    *guesses = Picture(size);
    guesses->fill(kNan);
  }
  std::atomic<Index> ambiguous = 0;
  parallel_for(std::ssize(bands), [&](Index k) {
    for (const Run& run : bands[k].runs) {
      const Evidence& patch = bands[k].patches[run.patch];
      // A repeating pattern is decisive only at its outline, or where the frame's edge hides its other
      // periods. Noise makes up to one in 25 of its pixels seem so.
      const bool repeats =
          patch.rivalled > std::max(patch.pixels / 10, patch.decisive) && 25 * patch.outline < patch.rivalled;
      // By chance, up to one pixel in 12 is distinct. A blank wall has fewer, but its outline decides.
      const bool supported = (3 * patch.decisive >= fewest && 12 * patch.distinct >= patch.pixels) ||
                             patch.decisive >= 4 * fewest;
      float* pixels = map.disparity.row(0) + run.first;
      if (guesses != nullptr && patch.pixels >= fewest)
        std::copy_n(pixels, run.length, guesses->row(0) + run.first);
      if (!repeats && supported && patch.pixels >= fewest) continue;
      std::fill_n(pixels, run.length, kNan);
      if (repeats) ambiguous += run.length;
    }
  });
  return ambiguous;
}

}  // namespace subpix::dense
