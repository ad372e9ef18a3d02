#include "offsets/tally.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace subpix::offsets {
namespace {

constexpr double kBinsPerPixel = 1000;

}  // namespace

void Tally::Histogram::add(float offset) {
  const Index bin = std::llrint(offset * kBinsPerPixel);
  auto& [held, count] = recent_[static_cast<std::size_t>(bin) % recent_.size()];
  if (held != bin && count > 0) counts_[held] += std::exchange(count, 0);
  held = bin;
  ++count;
}

double Tally::Histogram::median() const {
  std::vector<std::pair<Index, Index>> bins(counts_.begin(), counts_.end());
  bins.insert(bins.end(), recent_.begin(), recent_.end());
  std::ranges::sort(bins);
  Index count = 0;
  for (const auto& [bin, windows] : bins) count += windows;
  if (count == 0) return Match::kNone;
  const auto ranked = [&](Index rank) -> double {
    for (const auto& [bin, windows] : bins) {
      rank -= windows;
      if (rank < 0) return static_cast<double>(bin) / kBinsPerPixel;
    }
    return Match::kNone;
  };
  return (ranked((count - 1) / 2) + ranked(count / 2)) / 2;
}

void Tally::write(Index first_row, std::span<const Match> rows) {
  for (const Match& match : rows) {
    ++counts_.windows[static_cast<std::size_t>(match.status)];
    counts_.filled += match.filled ? 1 : 0;
    if (match.status != Status::measured) continue;
    counts_.coherent += match.coherent ? 1 : 0;
    counts_.reversed += match.peak < 0 ? 1 : 0;
    ++counts_.by_window[match.window];
    down_.add(match.down);
    across_.add(match.across);
  }
  next_.write(first_row, rows);
}

OffsetsSummary Tally::summary() const {
  OffsetsSummary summary = counts_;
  summary.median = {down_.median(), across_.median()};
  return summary;
}

}  // namespace subpix::offsets
