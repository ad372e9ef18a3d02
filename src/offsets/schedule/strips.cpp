#include "offsets/schedule/strips.h"

#include <tbb/task_arena.h>

#include <algorithm>

#include "core/parallel.h"

namespace subpix::offsets {

void put_outcomes(Message& message, std::span<const Spot> spots, std::span<const Outcome> outcomes) {
  if (!spots.empty()) message.put_all(spots).put_all(outcomes);
}

void end_outcomes(Message& message) {
  message.put_all(std::span<const Spot>());
}

SpotOutcomes get_outcomes(MessageReader& reader, const Rect& strip) {
  SpotOutcomes all;
  for (std::vector<Spot> spots; !(spots = reader.get_all<Spot>()).empty();) {
    const std::vector<Outcome> outcomes = reader.get_all<Outcome>();
    MessageReader::require(outcomes.size() == spots.size() && std::ranges::all_of(spots, [&](Spot spot) {
                             return contains(strip, {spot.row, spot.col, 1, 1});
                           }));
    all.spots.insert(all.spots.end(), spots.begin(), spots.end());
    all.outcomes.insert(all.outcomes.end(), outcomes.begin(), outcomes.end());
  }
  return all;
}

StripRecorder::StripRecorder(const Sweep& sweep, const OutcomeSink& sink)
    : grid_(sweep.grid), journal_(sweep.scene.journal), sink_(sink) {
  SpotOutcomes found;
  const auto take = [&](std::string_view bytes) {
    MessageReader record(bytes);
    found = get_outcomes(record, between(done_, 0, grid_.count.rows, grid_.count.cols));
    MessageReader::require(record.get<Grid>() == grid_ && record.get<Index>() == done_);
    const auto end = record.get<Index>();
    MessageReader::require(end > done_ && end <= grid_.count.rows);
    done_ = end;
    return true;
  };
  while (journal_ != nullptr && done_ < grid_.count.rows && journal_->replay(take)) {
    sink_.take(found.spots, found.outcomes);
    sink_.reach(done_);
  }
}

void StripRecorder::add(std::span<const Spot> spots, std::span<const Outcome> outcomes, Index strip_end) {
  const auto deliver = [&] {
    sink_.take(spots, outcomes);
    if (strip_end > 0) sink_.reach(strip_end);
  };
  const auto record = [&] {
    end_outcomes(record_);
    journal_->record(record_.put(grid_).put(done_).put(strip_end).bytes());
    record_.clear();
  };
  if (journal_ != nullptr) put_outcomes(record_, spots, outcomes);
  if (journal_ == nullptr || strip_end == 0) {
    deliver();
  } else {
    // Recording takes about as long as delivering, and the pipeline waits for both.
    tbb::this_task_arena::isolate(
        [&] { parallel_each(2, [&](Index task) { task == 0 ? deliver() : record(); }); });
  }
  done_ = std::max(done_, strip_end);
}

}  // namespace subpix::offsets
