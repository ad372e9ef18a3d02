#include "offsets/survey/background.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace subpix::offsets::survey {
namespace {

/// What lies beyond the ends of the long runs of one value.
struct Ends {
  Index all = 0;
  /// The ends after which samples soon repeat again, or go on by small steps, as in a smooth or clipped
  /// scene.
  Index natural = 0;
  Index fixed = 0;  ///< The ends that the other image has in the same place.
};

/// `other` is the same line of the sensor in the other image, if the patch has it.
void count_ends(std::span<const float> line, std::span<const float> other, Index run,
                std::map<float, Ends>& ends) {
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
    own.fixed += !other.empty() && other[first - direction] == value && other[first] != value ? 1 : 0;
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
  constexpr Index kLeastEnds = 32;  // One straight edge across a quarter of a patch has this many.

  std::map<float, Ends> ends;
  for (const Patch& patch : patches) {
    const Rect all = whole(patch.reference.size);
    const Rect shared = overlap(all, moved(all, patch.shift.row, patch.shift.col));
    const bool in_place = !shared.empty() && 2 * shared.area() > all.area();
    const Pixels first = in_place ? patch.reference.cut(shared) : patch.reference;
    const Pixels second =
        in_place ? patch.secondary.cut(moved(shared, -patch.shift.row, -patch.shift.col)) : patch.secondary;
    for (const bool down : {false, true}) {
      std::vector<float> lines[2];
      for (Index k = 0; k < (down ? first.size.cols : first.size.rows); ++k) {
        const Rect line = down ? Rect{0, k, first.size.rows, 1} : Rect{k, 0, 1, first.size.cols};
        lines[0] = first.cut(line).values;
        lines[1] = second.cut(line).values;
        for (const int own : {0, 1})
          count_ends(lines[own], in_place ? lines[1 - own] : std::span<const float>(), rule.run, ends);
      }
    }
  }

  std::erase_if(ends, [](const auto& entry) { return 2 * entry.second.natural <= entry.second.all; });
  const auto stays = [](const auto& entry) { return 10 * entry.second.fixed > 9 * entry.second.all; };
  if (!std::ranges::all_of(ends, stays)) std::erase_if(ends, stays);
  Index natural = 0;
  for (const auto& [value, own] : ends) natural += own.all;
  if (natural < kLeastEnds) return;
  rule.least_data = ends.begin()->first;
  rule.most_data = ends.rbegin()->first;
}

}  // namespace subpix::offsets::survey
