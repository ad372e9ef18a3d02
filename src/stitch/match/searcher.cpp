#include "stitch/match/searcher.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <optional>

#include "core/gpu.h"
#include "core/parallel.h"
#include "dsp/fft.h"
#include "stitch/retouch.h"

namespace subpix::stitch {
namespace {

/// The fewest searches in a request to a cluster. Fewer would not repay opening the scan there.
constexpr Index kLeastShare = 32;

/// Returns an FFT length of at least `length`, rounded up so that nearly equal areas share a plan.
Index period_for(Index length) {
  constexpr Index kStep = 8;
  return kStep * dsp::smooth_length(ceil_div(length, kStep));
}

/// Shortens the task's areas to the middle of their longer side.
void shorten(Task& task, const Rect& shifts) {
  constexpr Index kLength = 256;
  const auto keep = [&](Index Rect::*start, Index Rect::*length) {
    const Index swept = shifts.*length - 1;
    const Index kept = std::max(kLength - swept, 2 * swept);
    if (2 * (kept + swept) > task.second_area.*length) return;
    task.second_area.*start += (task.second_area.*length - kept) / 2;
    task.second_area.*length = kept;
    task.first_area.*start = task.second_area.*start + shifts.*start;
    task.first_area.*length = kept + swept;
  };
  if (task.second_area.rows > task.second_area.cols) {
    keep(&Rect::row, &Rect::rows);
  } else {
    keep(&Rect::col, &Rect::cols);
  }
}

/// Returns a task whose areas hold only those pixels of `first` and `second` that can overlap at the query's
/// shifts.
Task make_task(const Rect& first, const Rect& second, const Query& query, Index index) {
  constexpr Index kLeastOverlap = 4;
  // A band-passed peak has fallen to nothing by here, so another beyond it is a rival.
  constexpr float kPeakRadius = 6;
  // The more lags, the more chance peaks can outrank the true one before they are scored.
  constexpr Index kManyLags = 40000;

  const Rect shifts = overlap(query.shifts, overlapping_shifts(first, second, kLeastOverlap));
  Task task;
  if (shifts.empty()) return task;
  const std::array areas = overlapping_areas(first, second, shifts);
  task.first_area = areas[0];
  task.second_area = areas[1];
  task.first_picture = first;
  task.refined_area = task.second_area;
  if (query.middle_only) shorten(task, shifts);
  task.lags =
      moved(shifts, task.second_area.row - task.first_area.row, task.second_area.col - task.first_area.col);
  task.period = {period_for(std::max(task.first_area.rows, task.second_area.rows)),
                 period_for(std::max(task.first_area.cols, task.second_area.cols))};
  task.peaks = shifts.area() > kManyLags ? 8 : 4;
  task.min_distance = kPeakRadius;

  task.index = index;
  return task;
}

/// Returns the part of `area` that is clear of a tile's padding.
Rect picture_in(const mosaic::Padding& padding, const Rect& area) {
  return padding.empty() ? area : padding.picture_in(area);
}

const mosaic::Padding& padding_of(const ImageSource* tile) {
  static const mosaic::Padding none;
  const auto* retouched = dynamic_cast<const RetouchedTile*>(tile);
  return retouched != nullptr ? retouched->padding() : none;
}

/// Returns the task with its tiles' padding cut off. Padding would lower the correlation of a thin overlap
/// most, and so favour the repeats of a pattern that overlap more.
Task without_padding(Task task, const Query& query, const ResidentTile& first, const ResidentTile& second) {
  // A search of the middle alone is still refined on all of the overlap.
  const Task all = make_task(whole(first.view.size), whole(second.view.size),
                             {query.first, query.second, query.shifts}, task.index);
  const Task cut = make_task(picture_in(first.padding, all.first_area),
                             picture_in(second.padding, all.second_area), query, task.index);
  if (!cut.lags.empty()) return cut;
  // The pictures do not overlap, so there is nothing to refine.
  task.first_picture = {};
  return task;
}

Index affordable_slots(const Layout& layout, const Backend& backend, Index memory) {
  constexpr Index kMostSlots = 1024;
  const Index budget =
      memory > 0 ? std::min(memory / 2, backend.traits().tile_bytes) : backend.traits().tile_bytes;
  return std::clamp<Index>(budget / (layout.usual_size().area() * Index{sizeof(float)}), 2, kMostSlots);
}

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

Rect overlapping_shifts(const Rect& first, const Rect& second, Index least) {
  return moved(overlapping_lags(first.size(), second.size(), least), first.row - second.row,
               first.col - second.col);
}

std::array<Rect, 2> overlapping_areas(const Rect& first, const Rect& second, const Rect& shifts) {
  const Size swept{shifts.rows - 1, shifts.cols - 1};
  return {overlap(first, {second.row + shifts.row, second.col + shifts.col, second.rows + swept.rows,
                          second.cols + swept.cols}),
          overlap(second, {first.row + 1 - shifts.end_row(), first.col + 1 - shifts.end_col(),
                           first.rows + swept.rows, first.cols + swept.cols})};
}

Searcher::Searcher(const Layout& layout, TileReader reader, std::vector<float> pattern, Backend& backend,
                   Index memory, Watch& watch)
    : layout_(layout),
      reader_(std::move(reader)),
      backend_(backend),
      memory_(memory),
      watch_(watch),
      pattern_(std::move(pattern)),
      slots_(affordable_slots(layout, backend, memory), layout.count()) {}

std::vector<Answer> Searcher::run(std::span<const Query> queries, Index work) {
  const Clock::time_point start = Clock::now();
  std::vector<Answer> answers(queries.size());
  std::vector<Index> order;
  for (Index i = 0; i < std::ssize(queries); ++i) {
    answers[i].task = make_task(whole(layout_.size(queries[i].first)), whole(layout_.size(queries[i].second)),
                                queries[i], i);
    if (!answers[i].task.lags.empty()) order.push_back(i);
  }
  if (order.empty()) return answers;
  std::ranges::stable_sort(order, {}, [&](Index i) {
    return std::max(layout_.turn(queries[i].first), layout_.turn(queries[i].second));
  });
  if (cluster_ != nullptr && std::ssize(order) >= 2 * kLeastShare) {
    share(queries, order, answers, work);
  } else {
    search(queries, order, answers, work);
  }
  seconds_ += seconds_since(start);
  return answers;
}

std::vector<std::vector<Repeat>> Searcher::repeats_of(std::span<const Link> links,
                                                      std::span<const Offset> expected) {
  // Without a limit, a machine with many cores should still not need more than this.
  constexpr Index kModestBytes = Index{2} << 30;
  if (links.empty()) return {};
  Index bytes = 0;
  for (std::size_t i = 0; i < links.size(); ++i) {
    const Size first = layout_.size(links[i].first);
    const Size second = layout_.size(links[i].second);
    // An open tile may hold all of its pixels.
    const Index tiles = (first.area() + second.area()) * Index{sizeof(float)};
    bytes = std::max(bytes, tiles + bytes_to_weigh_repeats(first, second, expected[i]));
  }
  // The loaded tiles keep their half of the memory, and the searches give up theirs.
  if (memory_ > 0) backend_.free_host_scratch();
  const Index workers =
      std::clamp<Index>((memory_ > 0 ? memory_ / 2 : kModestBytes) / bytes, 1, std::ssize(links));

  std::vector<std::vector<Repeat>> repeats(links.size());
  std::atomic<std::size_t> next = 0;
  parallel_each(workers, [&](Index /*worker*/) {
    for (std::size_t i = next++; i < links.size(); i = next++) {
      watch_.advance(0);
      // The work is isolated, so that a thread waiting inside one tile's read does not open another.
      repeats[i] = tbb::this_task_arena::isolate([&] {
        const std::array tiles{reader_(links[i].first), reader_(links[i].second)};
        const auto picture = [&](int k) {
          return Picture{*tiles[k], picture_in(padding_of(tiles[k].get()), whole(tiles[k]->info().size))};
        };
        return weigh_repeats(picture(0), picture(1), expected[i]);
      });
    }
  });
  return repeats;
}

void Searcher::share(std::span<const Query> queries, std::span<const Index> order, std::span<Answer> answers,
                     Index work) {
  // Runs of the order use neighbouring tiles, so few are read by two workers.
  const Index count = std::min<Index>(std::ssize(order) / kLeastShare, 2 * std::max(cluster_->size(), 1));
  const auto part = [&](Index k) {
    return order.first(order.size() * (k + 1) / count).subspan(order.size() * k / count);
  };
  std::vector<std::string> requests(count);
  for (Index k = 0; k < count; ++k) {
    std::vector<Query> some(part(k).size());
    std::ranges::transform(part(k), some.begin(), [&](Index i) { return queries[i]; });
    requests[k] = Message(heading_).put(layout_.count()).put_all(some).bytes();
  }
  cluster_->send(requests);
  for (Index k = 0; k < count; ++k) {
    const std::vector<Finding> findings = MessageReader(await_reply(*cluster_, watch_)).get_all<Finding>();
    MessageReader::require(findings.size() == part(k).size());
    for (std::size_t n = 0; n < findings.size(); ++n) answers[part(k)[n]].finding = findings[n];
    watch_.advance(work * (k + 1) / count - work * k / count);
  }
}

std::string Searcher::answer(MessageReader& request, Index work) {
  if (request.get<Index>() != layout_.count())
    throw InputError("the scan has other tiles than that of the run that asked for this part");
  const std::vector<Answer> answers = run(request.get_all<Query>(), work);
  std::vector<Finding> findings(answers.size());
  std::ranges::transform(answers, findings.begin(), &Answer::finding);
  return Message().put_all(findings).bytes();
}

void Searcher::search(std::span<const Query> queries, std::span<const Index> order, std::span<Answer> answers,
                      Index work) {
  std::vector<Index> last_use(layout_.count(), -1);
  for (Index turn = 0; turn < std::ssize(order); ++turn)
    last_use[queries[order[turn]].first] = last_use[queries[order[turn]].second] = turn;

  const Index count = slots_.count();
  const Index batch_tiles = backend_.traits().batch_tiles;
  slots_.schedule(std::move(last_use));
  const float* pattern = backend_.begin(static_cast<int>(count), std::ssize(queries), pattern_);
  std::vector<std::shared_ptr<const ImageSource>> on_device;
  // For each task whose padding was cut off, this is the shift that its lags count from.
  std::vector<std::optional<Pixel>> origins(queries.size());

  for (Index turn = 0; turn < std::ssize(order);) {
    const Index first = turn;
    std::vector<Index> fresh;
    slots_.begin_batch(turn);
    for (; turn < std::ssize(order) && std::ssize(fresh) < batch_tiles && slots_.pinned() + 2 <= count;
         ++turn) {
      for (const Index tile : {queries[order[turn]].first, queries[order[turn]].second}) {
        if (slots_.pin(tile)) fresh.push_back(tile);
      }
    }
    parallel_each(std::ssize(fresh), [&](Index k) {
      // The load is isolated, so that a thread waiting inside one tile's read does not open another.
      tbb::this_task_arena::isolate([&] {
        ResidentTile& slot = slots_.of(fresh[k]);
        slot.source = reader_(fresh[k]);
        slot.view = backend_.load(slots_.index_of(fresh[k]), *slot.source);
        if (slot.view.size == layout_.usual_size() && !pattern_.empty()) slot.view.pattern = pattern;
        slot.padding = padding_of(slot.source.get());
        if (slot.source->view() == nullptr) slot.source.reset();
      });
    });
    for (const Index tile : fresh) {
      const auto& source = slots_.of(tile).source;
      if (source && gpu::holds(*source)) on_device.push_back(source);
    }

    std::vector<Task> tasks;
    for (const Index i : order.subspan(first, turn - first)) {
      Task& task = tasks.emplace_back(answers[i].task);
      const ResidentTile& first_tile = slots_.of(queries[i].first);
      const ResidentTile& second_tile = slots_.of(queries[i].second);
      if (!first_tile.padding.empty() || !second_tile.padding.empty()) {
        task = without_padding(task, queries[i], first_tile, second_tile);
        origins[i] = task.shift_of({});
      }
      task.first = first_tile.view;
      task.second = second_tile.view;
    }
    backend_.submit(tasks);
    watch_.advance(work * turn / std::ssize(order) - work * first / std::ssize(order));
  }

  std::vector<Finding> findings(queries.size());
  backend_.finish(findings);
  for (const Index i : order) {
    Finding& finding = answers[i].finding = findings[i];
    if (!origins[i]) continue;
    const Pixel origin = answers[i].task.shift_of({});
    for (Pixel* lag : {&finding.best.lag, &finding.rival.lag})
      *lag = {lag->row + origins[i]->row - origin.row, lag->col + origins[i]->col - origin.col};
  }
}

}  // namespace subpix::stitch
