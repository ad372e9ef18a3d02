#include "offsets/bursts/by_burst.h"

#include <algorithm>
#include <deque>
#include <memory>
#include <string>

#include "bursts/swath.h"
#include "core/message.h"
#include "core/rect.h"
#include "core/watch.h"
#include "offsets/tally.h"

namespace subpix::offsets {
namespace {

/// A request about one burst begins with this. Any other begins with the length of the version's name.
constexpr std::string_view kBurstRequest = "in burst";

/// The rows of an image that a burst's plan sees.
struct Shown {
  Index top = 0;
  Index rows = 0;
  std::span<const Burst> burst;  ///< This is empty if the image has no bursts, and is shown whole.

  [[nodiscard]] bursts::BurstView of(const ImageSource& image) const { return {image, top, rows, burst}; }

  void put(Message& message) const {
    message.put(top).put(rows).put(burst.size());
    for (const Burst& own : burst) message.put(own.first_row).put(own.rows).put_all(own.valid);
  }
};

/// Shows a burst, with as many rows around it as it takes to hold `needed` too.
Shown shown(const Burst& burst, const Rect& needed) {
  const Rect all = hull({burst.first_row, 0, burst.rows, 1}, needed);
  return {all.row, all.rows, {&burst, 1}};
}

class BurstCluster final : public Cluster {
 public:
  BurstCluster(Cluster* cluster, Shown reference, Shown secondary)
      : cluster_(cluster), reference_(reference), secondary_(secondary) {}

  [[nodiscard]] int size() const override { return cluster_->size(); }
  [[nodiscard]] std::optional<std::string> receive() override { return cluster_->receive(); }

  void send(std::span<const std::string> requests) override {
    sent_.clear();
    for (const std::string& request : requests) {
      Message message;
      reference_.put(message);
      secondary_.put(message);
      sent_.push_back(std::string(kBurstRequest) + message.put_all(request).bytes());
    }
    cluster_->send(sent_);
  }

 private:
  Cluster* cluster_;
  Shown reference_;
  Shown secondary_;
  std::vector<std::string> sent_;
};

class LoweredOffsets final : public OffsetSource {
 public:
  LoweredOffsets(const OffsetSource* source, Index top) : source_(source), top_(static_cast<double>(top)) {}

  [[nodiscard]] const OffsetSource* or_null() const { return source_ != nullptr ? this : nullptr; }

  void sample(Point first, double spacing, std::span<Offset> out) const override {
    source_->sample({first.row + top_, first.col}, spacing, out);
  }

 private:
  const OffsetSource* source_;
  double top_;
};

class LoweredSink final : public FieldSink {
 public:
  LoweredSink(FieldSink& next, Index first_row) : next_(next), first_row_(first_row) {}

  void write(Index first_row, std::span<const Match> rows) override {
    next_.write(first_row_ + first_row, rows);
  }

 private:
  FieldSink& next_;
  Index first_row_;
};

/// Measures `count` rows of the grid from `first`, whose centres lie in `burst`.
OffsetsSummary measure_burst(const WholeRun& run, Index first, Index count, const Burst& burst,
                             const Swath& other, const bursts::Partner& partner, FieldSink& sink) {
  const Grid& grid = run.grid;
  const Pixel start = grid.corner(first, 0);
  const Shown reference = shown(burst, {start.row, 0, (count - 1) * grid.step.rows + grid.window.rows, 1});
  const Index height = run.secondary.info().size.rows;
  Shown secondary{0, height, {}};
  if (!other.bursts.empty()) {
    const Burst& own = other.bursts[partner.burst];
    const Index least = std::min(grid.window.rows, height);
    secondary = shown(own, {std::min(own.first_row, height - least), 0, least, 1});
  }

  OffsetsOptions options = run.options;
  options.start = Pixel{start.row - reference.top, start.col};
  options.count = Size{count, grid.count.cols};
  if (partner.expected && options.prior == Offset{}) {
    options.prior = {partner.expected->down - options.origin_shift.down,
                     partner.expected->across - options.origin_shift.across};
  }
  // Results leave the origins' difference out, so they are the same as between the whole images.
  options.origin_shift.down += static_cast<double>(reference.top - secondary.top);

  const OffsetsExtras& given = run.extras;
  std::optional<bursts::BurstView> mask;
  if (given.mask != nullptr) mask.emplace(*given.mask, reference.top, reference.rows);
  const LoweredOffsets prior(given.prior, reference.top);
  const LoweredOffsets search(given.search, reference.top);
  BurstCluster cluster(given.cluster, reference, secondary);
  LoweredSink merged(sink, first);
  std::deque<LoweredSink> sinks;
  std::vector<FieldSink*> unmerged;
  unmerged.reserve(given.unmerged.size());
  for (FieldSink* own : given.unmerged) unmerged.push_back(&sinks.emplace_back(*own, first));
  const auto share = [&](Index row) {
    return static_cast<double>(row) / static_cast<double>(grid.count.rows);
  };

  OffsetsExtras extras = given;
  extras.mask = mask ? &*mask : nullptr;
  extras.prior = prior.or_null();
  extras.search = search.or_null();
  extras.progress = part_of(given.progress, share(first), share(first + count));
  extras.unmerged = unmerged;
  extras.cluster = given.cluster != nullptr ? &cluster : nullptr;
  extras.reference_swath = extras.secondary_swath = std::make_shared<Swath>();
  return OffsetsPlan({reference.rows, run.reference.info().size.cols}, options, run.execution)
      .run(reference.of(run.reference), secondary.of(run.secondary), merged, extras);
}

}  // namespace

bool has_seams_or_margins(const bursts::SwathPair& swaths) {
  const auto is_divided = [](const Swath& swath) {
    return swath.bursts.size() > 1 || (swath.bursts.size() == 1 && !swath.bursts[0].valid.empty());
  };
  return !swaths.reference->bursts.empty() &&
         (is_divided(*swaths.reference) || is_divided(*swaths.secondary));
}

OffsetsSummary measure_by_burst(const WholeRun& run, const bursts::SwathPair& swaths, FieldSink& sink) {
  const Grid& grid = run.grid;
  const std::vector<Burst>& all = swaths.reference->bursts;
  const auto partners = bursts::partners(swaths, run.options.prior.down + run.options.origin_shift.down);
  const auto burst_of = [&](Index row) { return bursts::burst_of(all, grid.centre(row, 0).row); };
  Tally tally(sink, run.window_sizes);
  OffsetsSummary parts;
  for (Index first = 0, end = 0; first < grid.count.rows; first = end) {
    const std::size_t k = burst_of(first);
    while (end < grid.count.rows && burst_of(end) == k) ++end;
    const std::optional<bursts::Partner>& partner = partners[k];
    if (!partner) {
      const std::vector<Match> outside(grid.count.cols, {.status = Status::outside});
      for (Index row = first; row < end; ++row) {
        tally.write(row, outside);
        for (FieldSink* other : run.extras.unmerged) other->write(row, outside);
      }
      continue;
    }
    OffsetsSummary own = measure_burst(run, first, end - first, all[k], *swaths.secondary, *partner, tally);
    own.deformed += parts.deformed;
    own.grown += parts.grown;
    own.choices.coarse_to_fine = own.choices.coarse_to_fine || parts.choices.coarse_to_fine;
    parts = std::move(own);
  }

  OffsetsSummary summary = tally.summary();
  summary.deformed = parts.deformed;
  summary.grown = parts.grown;
  summary.correlator = parts.correlator;
  summary.device = run.execution.device;
  summary.threads = run.execution.threads;
  summary.choices = parts.choices;
  summary.choices.seams = swaths.reference->seams();
  const auto chosen = settings(summary.choices);
  sink.record_choices(chosen);
  for (FieldSink* other : run.extras.unmerged) other->record_choices(chosen);
  return summary;
}

RequestedImages::RequestedImages(std::string_view request, const ImageSource& reference,
                                 const ImageSource& secondary, const ImageSource* mask)
    : request_(request), images_{&reference, &secondary, mask} {
  if (!request.starts_with(kBurstRequest)) return;
  MessageReader reader(request.substr(kBurstRequest.size()));
  for (int k = 0; k < 2; ++k) {
    const auto top = reader.get<Index>();
    const auto rows = reader.get<Index>();
    const ImageInfo& info = images_[k]->info();
    MessageReader::require(top >= 0 && rows > 0 && rows <= info.size.rows - top);
    if (reader.get<std::size_t>() > 0) {
      Burst& burst = bursts_[k].emplace_back();
      burst.first_row = reader.get<Index>();
      burst.rows = reader.get<Index>();
      burst.valid = reader.get_all<ColumnSpan>();
      MessageReader::require(is_complex(info.type) && burst.first_row >= top && burst.rows > 0 &&
                             burst.rows <= top + rows - burst.first_row &&
                             (burst.valid.empty() || std::ssize(burst.valid) == burst.rows));
    }
    images_[k] = &views_[k].emplace(*images_[k], top, rows, bursts_[k]);
    if (k == 0 && mask != nullptr) images_[2] = &views_[2].emplace(*mask, top, rows);
  }
  inner_request_ = reader.get_all<char>();
  request_ = {inner_request_.data(), inner_request_.size()};
}

}  // namespace subpix::offsets
