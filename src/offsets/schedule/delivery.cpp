#include "offsets/schedule/delivery.h"

#include <algorithm>
#include <utility>

#include "field/neighbours.h"

namespace subpix::offsets {
namespace {

void merge_into(std::span<Match> all, std::span<const Match> larger, std::size_t size) {
  for (std::size_t k = 0; k < all.size(); ++k) {
    if (all[k].status == Status::measured || larger[k].status != Status::measured) continue;
    all[k] = larger[k];
    all[k].window = static_cast<std::uint8_t>(size);
  }
}

/// Rows wait here until they have come for every size.
using Waiting = std::vector<std::vector<Match>>;

class MergeInput final : public FieldSink {
 public:
  MergeInput(std::shared_ptr<Waiting> waiting, std::size_t size, Index cols, FieldSink& next)
      : waiting_(std::move(waiting)), size_(size), cols_(cols), next_(next) {}

  void write(Index first_row, std::span<const Match> rows) override {
    Waiting& all = *waiting_;
    const Index top = first_row - std::ssize(all[size_]) / cols_;
    all[size_].insert(all[size_].end(), rows.begin(), rows.end());
    const std::size_t ready = std::ranges::min_element(all, {}, &std::vector<Match>::size)->size();
    if (ready == 0) return;
    const std::span<Match> out = std::span(all.front()).first(ready);
    for (std::size_t size = 1; size < all.size(); ++size) merge_into(out, all[size], size);
    next_.write(top, out);
    for (std::vector<Match>& one : all) one.erase(one.begin(), one.begin() + std::ssize(out));
  }

 private:
  std::shared_ptr<Waiting> waiting_;
  std::size_t size_;
  Index cols_;
  FieldSink& next_;
};

class Fork final : public FieldSink {
 public:
  Fork(FieldSink& first, FieldSink& second) : first_(first), second_(second) {}

  void write(Index first_row, std::span<const Match> rows) override {
    first_.write(first_row, rows);
    second_.write(first_row, rows);
  }

 private:
  FieldSink& first_;
  FieldSink& second_;
};

}  // namespace

template <class Stage, class... Arguments>
Stage& Delivery::add(Arguments&&... arguments) {
  return static_cast<Stage&>(
      *stages_.emplace_back(std::make_unique<Stage>(std::forward<Arguments>(arguments)...)));
}

Delivery::Delivery(std::span<const Grid> grids, std::size_t sizes, const OffsetsOptions& options,
                   FieldSink& sink, std::span<FieldSink* const> unmerged)
    : tally_(sink, sizes) {
  const auto cleaned = [&](const Grid& grid, FieldSink& last) -> FieldSink& {
    FieldSink& next = options.fill ? add<NeighbourFilter>(grid, fill_holes(), last) : last;
    if (options.outlier_threshold <= 0) return next;
    return add<NeighbourFilter>(grid, reject_outliers(options.outlier_threshold), next);
  };
  FieldSink& all = cleaned(grids.front(), tally_);
  const auto waiting = std::make_shared<Waiting>(grids.size());
  for (std::size_t size = 0; size < grids.size(); ++size) {
    FieldSink* next = grids.size() > 1 ? &add<MergeInput>(waiting, size, grids[size].count.cols, all) : &all;
    inputs_.push_back(unmerged.empty() ? next : &add<Fork>(*next, cleaned(grids[size], *unmerged[size])));
  }
}

}  // namespace subpix::offsets
