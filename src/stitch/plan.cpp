#include <fmt/format.h>

#include <numeric>
#include <tuple>

#include "core/option_ranges.h"
#include "core/parallel.h"
#include "core/resources.h"
#include "stitch/registration.h"
#include "stitch/retouch.h"
#include "stitch/session.h"
#include "stitch/survey/pattern.h"
#include "subpix/stitch.h"

namespace subpix {
namespace {

StitchOptions validated(const StitchOptions& options) {
  for (const std::optional<double>& overlap : {options.overlap_down, options.overlap_across}) {
    if (overlap) ranges::kOverlap.check(*overlap);
  }
  if (options.search) ranges::kSeamSearch.check(*options.search);
  if (options.repeatability) ranges::kRepeatability.check(*options.repeatability);
  ranges::kBin.check(options.bin);
  return options;
}

StitchOptions in_bins(StitchOptions options, int bin) {
  if (options.search) *options.search /= bin;
  if (options.repeatability) *options.repeatability /= bin;
  return options;
}

void to_pixels(StitchResult& result, int bin) {
  using stitch::operator*;
  for (Point& position : result.positions) position = {position.row * bin, position.col * bin};
  for (Seam& seam : result.seams) {
    seam.shift = bin * seam.shift;
    seam.residual = bin * seam.residual;
    seam.sigma *= bin;
  }
  result.stage.repeatability = bin * result.stage.repeatability;
  result.stage.backlash = bin * result.stage.backlash;
  result.summary.rms_residual *= bin;
  result.summary.max_residual *= bin;
  result.summary.bin = bin;
}

}  // namespace

namespace stitch {

/// The tiles sorted by their places. Samples and sums follow the order of the tiles, and the result must not
/// depend on the order in which the layout lists them.
struct SortedTiles {
  SortedTiles(std::span<const Tile> listed, const TileReader& own)
      : numbers(listed.size()), tiles(listed.size()) {
    std::iota(numbers.begin(), numbers.end(), 0);
    std::ranges::stable_sort(numbers, {}, [&](Index number) {
      const Pixel cell = listed[number].cell.value_or(Pixel{});
      const Point stage = listed[number].stage.value_or(Point{});
      return std::tuple(cell.row, cell.col, stage.row, stage.col);
    });
    std::ranges::transform(numbers, tiles.begin(), [&](Index number) { return listed[number]; });
    // Tiles are checked before they are renumbered, so that an error gives the layout's number.
    reader = [open = checked_reader(listed, own), order = numbers](Index tile) { return open(order[tile]); };
  }

  void restore(StitchResult& result) const {
    const std::vector<Point> positions = result.positions;
    for (std::size_t k = 0; k < numbers.size(); ++k) result.positions[numbers[k]] = positions[k];
    for (Seam& seam : result.seams) {
      seam.first = numbers[seam.first];
      seam.second = numbers[seam.second];
    }
  }

  std::vector<Index> numbers;  ///< Each sorted tile's number in the layout.
  std::vector<Tile> tiles;
  TileReader reader;
};

/// What is done to the tiles before they are searched. A cluster's requests carry it, so that every worker
/// does the same.
struct Preprocessing {
  int bin = 1;
  Retouching retouching;

  [[nodiscard]] Message message() const {
    Message message;
    retouching.write(message.put(bin));
    return message;
  }
  [[nodiscard]] static Preprocessing read(MessageReader& message) {
    return {message.get<int>(), Retouching::read(message)};
  }
};

/// The scan under one preprocessing, with the searcher and the survey that work on it.
struct SurveyedScan {
  /// `sample` holds tiles as they are stored. It is read anew if it is empty, or if the tiles are binned.
  SurveyedScan(const SortedTiles& scan, Preprocessing chosen, std::vector<TileCopy> sample,
               const StitchOptions& all_options, Backend& backend, Index memory, Watch& watch)
      : preprocessing(std::move(chosen)),
        options(in_bins(all_options, preprocessing.bin)),
        layout(scan.tiles, preprocessing.bin),
        reader(binned(retouched(scan.reader, preprocessing.retouching), preprocessing.bin)),
        searcher(layout, reader, find_pattern(std::move(sample), memory), backend, memory, watch),
        survey(searcher, options) {}

  [[nodiscard]] std::vector<float> find_pattern(std::vector<TileCopy> sample, Index memory) const {
    if (preprocessing.bin > 1) sample.clear();
    if (preprocessing.retouching.any()) {
      parallel_each(std::ssize(sample), [&](Index k) {
        sample[k] = copy_of(RetouchedTile(sample[k].view(), preprocessing.retouching));
      });
    }
    if (sample.empty()) sample = read_sample(layout, reader, memory / 2);
    return fixed_pattern(sample);
  }

  Preprocessing preprocessing;
  StitchOptions options;
  Layout layout;
  TileReader reader;
  Searcher searcher;
  Survey survey;
};

}  // namespace stitch

using stitch::Preprocessing;
using stitch::SortedTiles;
using stitch::SurveyedScan;

class StitchPlan::Impl {
 public:
  /// `start` is a time before the session looks for its GPU.
  Impl(const StitchOptions& given, const Execution& execution, Clock::time_point start)
      : options(validated(given)), session(execution), unreported_start_up(seconds_since(start)) {}

  Device use_device(std::span<const Tile> tiles, const TileReader& reader, bool searches_here) {
    const stitch::Layout layout(tiles, 1);
    // An EPYC core takes this long for each pixel of a scan that overlaps by a tenth.
    constexpr double kSeconds = 4e-9;
    const double core_seconds = kSeconds * static_cast<double>(layout.count() * layout.usual_size().area());
    return session.choose(searches_here ? core_seconds : 0, {reader(0).get()});
  }

  /// Surveys `pairs` on each axis under each preprocessing that may help, and keeps the one under which they
  /// match best.
  std::unique_ptr<SurveyedScan> best_survey(const SortedTiles& scan, Index pairs, stitch::Backend& backend,
                                            Watch& watch, Cluster* cluster) const {
    constexpr int kBinStep = 3;
    // The shortest side of a binned tile. A tenth of it is already a thin overlap.
    constexpr Index kLeastSide = 96;
    constexpr double kGoodEnough = stitch::Survey::kAmpleStrength / 2;
    constexpr double kClearlyBetter = 1.4;

    std::vector<stitch::TileCopy> sample =
        stitch::read_sample(stitch::Layout(scan.tiles, 1), scan.reader, session.execution().memory / 2);
    const auto surveyed = [&](const Preprocessing& preprocessing) {
      auto candidate = std::make_unique<SurveyedScan>(scan, preprocessing, std::exchange(sample, {}), options,
                                                      backend, session.execution().memory, watch);
      candidate->searcher.share_with(cluster, preprocessing.message());
      candidate->survey.sample(pairs);
      return candidate;
    };
    std::unique_ptr<SurveyedScan> best =
        surveyed({std::max(options.bin, 1), stitch::choose_retouching(sample)});
    const auto consider = [&](const Preprocessing& preprocessing) {
      if (auto candidate = surveyed(preprocessing);
          candidate->survey.success() > kClearlyBetter * best->survey.success())
        best = std::move(candidate);
      best->searcher.forget_tiles();
    };
    // Pairs that correlate well, but in many places, fail through no fault of the retouching. Padding or hot
    // pixels would break their tie, and so pass for a better match.
    const bool ambiguous = best->survey.saw_repeats() || best->survey.looks_sharp();
    // What looked like padding may be a saturated background, whose outline is all that there is to match.
    // The opposite mistake is possible too.
    if (Preprocessing preprocessing = best->preprocessing; preprocessing.retouching.padding_in_doubt &&
                                                           !(ambiguous && preprocessing.retouching.padding) &&
                                                           best->survey.success() < kGoodEnough) {
      preprocessing.retouching.padding = !preprocessing.retouching.padding;
      consider(preprocessing);
    }
    // What looked like hot pixels may be the specimen, such as beads that are smaller than a pixel.
    if (Preprocessing preprocessing = best->preprocessing;
        preprocessing.retouching.hot_pixels && !ambiguous && best->survey.success() < kGoodEnough) {
      preprocessing.retouching.hot_pixels = false;
      consider(preprocessing);
    }
    const Index side = std::min(best->layout.usual_size().rows, best->layout.usual_size().cols);
    for (int bin = kBinStep; options.bin == 0 && best->survey.success() < kGoodEnough &&
                             !best->survey.looks_sharp() && side / bin >= kLeastSide;
         bin *= kBinStep) {
      consider({bin, best->preprocessing.retouching});
    }
    return best;
  }

  StitchResult find_positions(const SortedTiles& scan, stitch::Backend& backend, const Progress& progress,
                              Cluster* cluster) const {
    // A few pairs on each axis are enough to judge a preprocessing. Many are needed to find a specimen that
    // covers little of the scan.
    constexpr Index kFewPairs = 16;
    constexpr Index kManyPairs = 256;

    Watch watch(progress, stitch::kRegistrationWork);
    const std::unique_ptr<SurveyedScan> best = best_survey(scan, kFewPairs, backend, watch, cluster);
    best->survey.sample(kManyPairs);
    StitchResult result = stitch::register_scan(best->searcher, best->survey, best->options);
    to_pixels(result, best->preprocessing.bin);
    const stitch::Retouching& retouching = best->preprocessing.retouching;
    result.summary.hot_pixels = retouching.hot_pixels;
    result.summary.padding = retouching.padding || retouching.missing_rims;
    if (progress && !progress(1)) throw Cancelled();
    return result;
  }

  StitchOptions options;
  stitch::Session session;
  double unreported_start_up = 0;  ///< The seconds spent on finding the GPU, which the first run reports.
};

StitchPlan::StitchPlan(const StitchOptions& options, const Execution& execution)
    : impl_(std::make_unique<Impl>(options, execution, Clock::now())) {}
StitchPlan::~StitchPlan() = default;
StitchPlan::StitchPlan(StitchPlan&&) noexcept = default;
StitchPlan& StitchPlan::operator=(StitchPlan&&) noexcept = default;

StitchResult StitchPlan::run(std::span<const Tile> tiles, const TileReader& reader, const Progress& progress,
                             Cluster* cluster) {
  const Clock::time_point start = Clock::now();
  const Device device = impl_->use_device(tiles, reader, cluster == nullptr);
  const double start_up = seconds_since(start);

  const SortedTiles sorted(tiles, reader);
  StitchResult result;
  impl_->session.run(
      [&](stitch::Backend& backend) { result = impl_->find_positions(sorted, backend, progress, cluster); });
  sorted.restore(result);
  const double before = std::exchange(impl_->unreported_start_up, 0);
  result.summary.device = device;
  result.summary.threads = impl_->session.execution().threads;
  result.summary.start_up_seconds = device.kind == Device::Kind::cuda ? before + start_up : 0;
  result.summary.seconds = before + seconds_since(start);
  return result;
}

SurveyResult StitchPlan::survey(std::span<const Tile> tiles, const TileReader& reader,
                                const Progress& progress) {
  constexpr Index kPairs = 8;  // The most pairs that are tried on each axis.
  impl_->use_device(tiles, reader, false);
  const SortedTiles sorted(tiles, reader);
  Watch watch(progress, stitch::kRegistrationWork);
  SurveyResult result;
  impl_->session.run([&](stitch::Backend& backend) {
    result = impl_->best_survey(sorted, kPairs, backend, watch, nullptr)->survey.result();
  });
  return result;
}

std::string StitchPlan::answer(std::string_view request, std::span<const Tile> tiles,
                               const TileReader& reader, const Progress& progress) {
  MessageReader message(request);
  const Preprocessing preprocessing = Preprocessing::read(message);
  impl_->use_device(tiles, reader, true);
  const SortedTiles sorted(tiles, reader);
  Watch watch(progress, stitch::kRegistrationWork);
  std::string reply;
  impl_->session.run([&](stitch::Backend& backend) {
    reply = SurveyedScan(sorted, preprocessing, {}, impl_->options, backend,
                         impl_->session.execution().memory, watch)
                .searcher.answer(message, stitch::kRegistrationWork);
  });
  return reply;
}

}  // namespace subpix
