#include "offsets/survey/background.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace subpix::offsets::survey {
namespace {

/// What lies beyond the ends of the long runs of one value.
struct Ends {
  Index all = 0;
  /// Those after which samples soon repeat again, or go on by small steps, as in a smooth or clipped scene.
  Index natural = 0;
};

void count_ends(std::span<const float> line, Index run, std::map<float, Ends>& ends) {
  constexpr Index kBeyond = 20;  // samples
  constexpr Index kRepeats = 4;

  const Index length = std::ssize(line);
  const auto judge = [&](float value, Index first, Index direction) {
    const Index last = first + direction * (kBeyond - 1);
    if (last < 0 || last >= length || std::isnan(line[first])) return;
    const auto sample = [&](Index k) { return line[first + direction * k]; };
    Index longest = 1;
    for (Index k = 1, equal = 1; k < kBeyond; ++k) {
      equal = sample(k) == sample(k - 1) ? equal + 1 : 1;
      longest = std::max(longest, equal);
    }
    // Fill may lie beside a smooth scene too, but then there is a cliff between them.
    const bool cliff = dsp::is_cliff([&](int k) { return sample(k) - value; });
    Ends& own = ends[value];
    ++own.all;
    own.natural += longest >= kRepeats && !cliff ? 1 : 0;
  };
  for (Index begin = 0, end = 0; begin < length; begin = end) {
    for (end = begin + 1; end < length && line[end] == line[begin];) ++end;
    if (end - begin < run) continue;
    judge(line[begin], end, 1);
    judge(line[begin], begin - 1, -1);
  }
}

}  // namespace

void judge_constant_runs(std::span<const Patch> patches, dsp::FillRule& rule) {
  constexpr Index kLeastEnds = 32;  // one straight edge across a quarter of a patch

  std::map<float, Ends> ends;
  std::vector<float> column;
  for (const Patch& patch : patches) {
    for (const Pixels* image : {&patch.reference, &patch.secondary}) {
      const auto [rows, cols] = image->size;
      for (Index y = 0; y < rows; ++y)
        count_ends(std::span(image->values).subspan(y * cols, cols), rule.run, ends);
      column.resize(rows);
      for (Index x = 0; x < cols; ++x) {
        for (Index y = 0; y < rows; ++y) column[y] = image->at(y, x);
        count_ends(column, rule.run, ends);
      }
    }
  }

  std::erase_if(ends, [](const auto& entry) { return 2 * entry.second.natural <= entry.second.all; });
  Index natural = 0;
  for (const auto& [value, own] : ends) natural += own.all;
  if (natural < kLeastEnds) return;
  rule.least_data = ends.begin()->first;
  rule.most_data = ends.rbegin()->first;
}

}  // namespace subpix::offsets::survey
