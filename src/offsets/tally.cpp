#include "offsets/tally.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace subpix::offsets {
namespace {

constexpr double kBinsPerPixel = 1000;

double median_of_bins(const std::unordered_map<Index, Index>& histogram, Index count) {
  std::vector<std::pair<Index, Index>> bins(histogram.begin(), histogram.end());
  std::ranges::sort(bins);
  const auto ranked = [&](Index rank) -> double {
    for (const auto& [bin, windows] : bins) {
      rank -= windows;
      if (rank < 0) return static_cast<double>(bin) / kBinsPerPixel;
    }
    return Match::kNone;
  };
  return (ranked((count - 1) / 2) + ranked(count / 2)) / 2;
}

}  // namespace

void Tally::write(Index first_row, std::span<const Match> rows) {
  for (const Match& match : rows) {
    ++counts_.windows[static_cast<std::size_t>(match.status)];
    counts_.filled += match.filled ? 1 : 0;
    if (match.status != Status::measured) continue;
    counts_.coherent += match.coherent ? 1 : 0;
    counts_.reversed += match.peak < 0 ? 1 : 0;
    ++counts_.by_window[match.window];
    ++down_[std::llrint(match.down * kBinsPerPixel)];
    ++across_[std::llrint(match.across * kBinsPerPixel)];
  }
  next_.write(first_row, rows);
}

OffsetsSummary Tally::summary() const {
  OffsetsSummary summary = counts_;
  const Index measured = summary.count(Status::measured);
  summary.median = {median_of_bins(down_, measured), median_of_bins(across_, measured)};
  return summary;
}

}  // namespace subpix::offsets
