#include "stitch/searcher.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <numeric>

#include "dsp/fft.h"
#include "stitch/tiles.h"

namespace subpix::stitch {
namespace {

/// Rounded up so that nearly equal areas share an FFT plan.
Index period_for(Index length) {
  constexpr Index kStep = 8;
  return kStep * dsp::smooth_length(ceil_div(length, kStep));
}

/// Correlates only what can overlap.
Task make_task(const Layout& layout, const Query& query, Index index) {
  constexpr Index kLeastOverlap = 4;
  // A band-passed peak has fallen to nothing by here, so another beyond it is a rival.
  constexpr float kPeakRadius = 6;
  // The more lags, the more chance peaks can outrank the true one before they are scored.
  constexpr Index kManyLags = 40000;

  const Size first = layout.size(query.first);
  const Size second = layout.size(query.second);
  const Rect shifts = overlap(query.shifts, overlapping_lags(first, second, kLeastOverlap));
  Task task;
  if (shifts.empty()) return task;
  const Size swept{shifts.rows - 1, shifts.cols - 1};
  task.first_area =
      overlap(whole(first), {shifts.row, shifts.col, second.rows + swept.rows, second.cols + swept.cols});
  task.second_area = overlap(whole(second), {1 - shifts.end_row(), 1 - shifts.end_col(),
                                             first.rows + swept.rows, first.cols + swept.cols});
  task.lags =
      moved(shifts, task.second_area.row - task.first_area.row, task.second_area.col - task.first_area.col);
  task.period = {period_for(std::max(task.first_area.rows, task.second_area.rows)),
                 period_for(std::max(task.first_area.cols, task.second_area.cols))};
  task.peaks = shifts.area() > kManyLags ? 8 : 4;
  task.min_distance = kPeakRadius;
  task.refine = query.refine;
  task.index = index;
  return task;
}

/// Which tile is in which of the back end's slots.
class Slots {
 public:
  struct Slot {
    Index tile = -1;
    Index batch = -1;  ///< The last that needed it.
    TileView view;
    std::shared_ptr<const ImageSource> source;  ///< Kept if the view may point into it.
  };

  /// `last_use` is the turn of the last query that needs each tile.
  Slots(Index count, std::vector<Index> last_use)
      : slots_(count), last_use_(std::move(last_use)), slot_of_(last_use_.size(), -1) {}

  [[nodiscard]] Slot& of(Index tile) { return slots_[slot_of_[tile]]; }
  [[nodiscard]] int index_of(Index tile) const { return slot_of_[tile]; }
  [[nodiscard]] Index pinned() const { return pinned_; }

  void begin_batch(Index turn) {
    batch_ = turn;
    pinned_ = 0;
  }

  /// Keeps a slot for the tile through this batch. True if the tile has yet to be loaded.
  bool pin(Index tile) {
    const bool fresh = slot_of_[tile] < 0;
    if (fresh) {
      const auto slot =
          std::ranges::min_element(slots_, {}, [&](const Slot& s) { return cost_of_taking(s); });
      if (slot->tile >= 0) slot_of_[slot->tile] = -1;
      slot->tile = tile;
      slot_of_[tile] = static_cast<int>(slot - slots_.begin());
    }
    if (std::exchange(of(tile).batch, batch_) != batch_) ++pinned_;
    return fresh;
  }

 private:
  /// A slot whose tile is done with, else a new one, else the one whose tile can wait longest.
  [[nodiscard]] std::pair<int, Index> cost_of_taking(const Slot& slot) const {
    if (slot.tile < 0) return {1, 0};
    if (slot.batch == batch_) return {3, 0};
    return last_use_[slot.tile] < batch_ ? std::pair{0, Index{0}} : std::pair{2, -last_use_[slot.tile]};
  }

  std::vector<Slot> slots_;
  std::vector<Index> last_use_;
  std::vector<int> slot_of_;
  Index batch_ = 0;
  Index pinned_ = 0;
};

}  // namespace

Rect shifts_around(Offset centre, Offset reach) {
  static constexpr double kBeyondAnyTile = 1e6;
  const auto whole_pixels = [](double at) {
    return static_cast<Index>(std::clamp(at, -kBeyondAnyTile, kBeyondAnyTile));
  };
  return between(whole_pixels(std::floor(centre.down - reach.down)),
                 whole_pixels(std::floor(centre.across - reach.across)),
                 whole_pixels(std::ceil(centre.down + reach.down)) + 1,
                 whole_pixels(std::ceil(centre.across + reach.across)) + 1);
}

Searcher::Searcher(const Layout& layout, TileReader reader, Backend& backend, const Execution& execution,
                   Watch& watch)
    : layout_(layout),
      reader_(std::move(reader)),
      backend_(backend),
      execution_(execution),
      watch_(watch),
      pattern_(fixed_pattern(layout, reader_, execution.memory / 2)) {}

std::vector<Answer> Searcher::run(std::span<const Query> queries, Index work) {
  constexpr Index kModestBytes = Index{1} << 30;
  constexpr Index kMostSlots = 1024;

  std::vector<Answer> answers(queries.size());
  std::vector<Index> order;
  for (Index i = 0; i < std::ssize(queries); ++i) {
    answers[i].task = make_task(layout_, queries[i], i);
    if (!answers[i].task.lags.empty()) order.push_back(i);
  }
  if (order.empty()) return answers;
  std::ranges::stable_sort(order, {}, [&](Index i) {
    return std::max(layout_.turn(queries[i].first), layout_.turn(queries[i].second));
  });
  std::vector<Index> last_use(layout_.count());
  for (Index turn = 0; turn < std::ssize(order); ++turn)
    last_use[queries[order[turn]].first] = last_use[queries[order[turn]].second] = turn;

  const Index budget = execution_.memory > 0 ? execution_.memory / 2 : kModestBytes;
  const Index count =
      std::clamp<Index>(budget / (layout_.usual_size().area() * Index{sizeof(float)}), 2, kMostSlots);
  // Enough that the threads seldom wait for each other at the end of a batch.
  const Index batch_tiles = std::max(3 * execution_.threads, 12);
  Slots slots(count, std::move(last_use));
  const float* pattern = backend_.begin(static_cast<int>(count), std::ssize(queries), pattern_);
  std::vector<std::shared_ptr<const ImageSource>> on_device;

  for (Index turn = 0; turn < std::ssize(order);) {
    const Index first = turn;
    std::vector<Index> fresh;
    slots.begin_batch(turn);
    for (; turn < std::ssize(order) && std::ssize(fresh) < batch_tiles && slots.pinned() + 2 <= count;
         ++turn) {
      for (const Index tile : {queries[order[turn]].first, queries[order[turn]].second}) {
        if (slots.pin(tile)) fresh.push_back(tile);
      }
    }
    tbb::parallel_for(
        std::size_t{0}, fresh.size(),
        [&](std::size_t k) {
          // Isolated, so that a thread waiting inside one tile's read does not open another.
          tbb::this_task_arena::isolate([&] {
            Slots::Slot& slot = slots.of(fresh[k]);
            slot.source = reader_(fresh[k]);
            slot.view = backend_.load(slots.index_of(fresh[k]), *slot.source);
            if (slot.view.size == layout_.usual_size() && !pattern_.empty()) slot.view.pattern = pattern;
            if (slot.source->view() == nullptr) slot.source.reset();
          });
        },
        tbb::simple_partitioner());
    for (const Index tile : fresh) {
      const auto& source = slots.of(tile).source;
      if (source && source->view()->memory() == Memory::device) on_device.push_back(source);
    }

    std::vector<Task> tasks;
    for (const Index i : std::span(order).subspan(first, turn - first)) {
      Task& task = tasks.emplace_back(answers[i].task);
      task.first = slots.of(queries[i].first).view;
      task.second = slots.of(queries[i].second).view;
    }
    backend_.submit(tasks);
    watch_.advance(work * turn / std::ssize(order) - work * first / std::ssize(order));
  }

  std::vector<Finding> findings(queries.size());
  backend_.finish(findings);
  for (const Index i : order) answers[i].finding = findings[i];
  return answers;
}

}  // namespace subpix::stitch
