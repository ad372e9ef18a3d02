#include "offsets/schedule/strips.h"

#include <tbb/task_arena.h>

#include <algorithm>

#include "core/parallel.h"

namespace subpix::offsets {

void put_outcomes(Message& message, std::span<const Outcome> outcomes) {
  std::vector<Status> statuses;
  std::vector<Outcome> kept;
  statuses.reserve(outcomes.size());
  kept.reserve(outcomes.size());
  for (const Outcome& outcome : outcomes) {
    statuses.push_back(outcome.match.status);
    if (outcome.match.status != Status::masked) kept.push_back(outcome);
  }
  message.put_all(statuses).put_all(kept);
}

std::vector<Outcome> get_outcomes(MessageReader& reader) {
  const std::vector<Status> statuses = reader.get_all<Status>();
  const std::vector<Outcome> kept = reader.get_all<Outcome>();
  MessageReader::require(std::ssize(kept) + std::ranges::count(statuses, Status::masked) ==
                         std::ssize(statuses));
  std::vector<Outcome> outcomes(statuses.size());
  auto next = kept.begin();
  std::ranges::transform(statuses, outcomes.begin(), [&](Status status) {
    return status == Status::masked ? Outcome{{.status = status}} : *next++;
  });
  return outcomes;
}

StripAssembler::StripAssembler(const Sweep& sweep, const OutcomeSink& sink)
    : grid_(sweep.grid), journal_(sweep.scene.journal), sink_(sink) {
  const auto take = [&](std::string_view bytes) {
    MessageReader record(bytes);
    MessageReader::require(record.get<Grid>() == grid_ && record.get<Index>() == done_);
    strip_ = get_outcomes(record);
    return true;
  };
  while (journal_ != nullptr && done_ < grid_.count.rows && journal_->replay(take)) deliver();
}

void StripAssembler::add(const Rect& place, Index rows, std::span<const Outcome> outcomes) {
  const Index cols = grid_.count.cols;
  strip_.resize(rows * cols);
  for (Index i = 0; i < place.rows; ++i)
    std::copy_n(&outcomes[i * place.cols], place.cols, &strip_[(place.row - done_ + i) * cols + place.col]);
  filled_ += place.area();
  if (filled_ < rows * cols) return;
  filled_ = 0;
  if (journal_ == nullptr) return deliver();
  // Recording takes about as long as delivering, and the pipeline waits for both.
  tbb::this_task_arena::isolate([this, first_row = done_] {
    parallel_each(2, [&](Index task) {
      if (task == 0) return deliver();
      Message record;
      put_outcomes(record.put(grid_).put(first_row), strip_);
      journal_->record(record.bytes());
    });
  });
}

void StripAssembler::deliver() {
  sink_(done_, strip_);
  done_ += std::ssize(strip_) / grid_.count.cols;
}

}  // namespace subpix::offsets
