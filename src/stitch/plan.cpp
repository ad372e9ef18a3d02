#include <fmt/format.h>
#include <tbb/parallel_for_each.h>
#include <tbb/task_arena.h>

#include <numeric>
#include <tuple>

#include "core/backend_holder.h"
#include "core/resources.h"
#include "stitch/registration.h"
#include "stitch/survey/retouch.h"
#include "subpix/stitch.h"

namespace subpix {
namespace {

void check(const StitchOptions& options) {
  constexpr int kMostBin = 64;
  for (const std::optional<double>& overlap : {options.overlap_down, options.overlap_across}) {
    if (overlap && !(*overlap >= 0 && *overlap < 100))
      throw OptionError("overlap", fmt::format("{} is not a percentage from 0 to below 100", *overlap));
  }
  const auto check_pixels = [](const char* option, const std::optional<double>& value) {
    if (value && !(*value >= 0 && *value <= kMaxImageSide))
      throw OptionError(option, fmt::format("{} is not from 0 to {} pixels", *value, kMaxImageSide));
  };
  check_pixels("search", options.search);
  check_pixels("repeatability", options.repeatability);
  if (options.bin < 0 || options.bin > kMostBin)
    throw OptionError("bin", fmt::format("{} is not from 0 to {}", options.bin, kMostBin));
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

/// The tiles sorted by their places. Samples and sums follow the order of the tiles, and the result must not
/// depend on the order in which the layout lists them.
struct InPlaceOrder {
  InPlaceOrder(std::span<const Tile> listed, const TileReader& own)
      : numbers(listed.size()), tiles(listed.size()) {
    std::iota(numbers.begin(), numbers.end(), 0);
    std::ranges::stable_sort(numbers, {}, [&](Index number) {
      const Pixel cell = listed[number].cell.value_or(Pixel{});
      const Point stage = listed[number].stage.value_or(Point{});
      return std::tuple(cell.row, cell.col, stage.row, stage.col);
    });
    std::ranges::transform(numbers, tiles.begin(), [&](Index number) { return listed[number]; });
    // Tiles are checked before they are renumbered, so that an error gives the layout's number.
    reader = [open = stitch::checked(listed, own), order = numbers](Index tile) { return open(order[tile]); };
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
struct Look {
  int bin = 1;
  stitch::Retouching retouching;
};

/// The scan under one preprocessing, with the searcher and the survey that work on it.
struct Level {
  /// `sample` holds tiles as they are stored. It is read anew if it is empty, or if the tiles are binned.
  Level(const InPlaceOrder& scan, const Look& chosen, std::vector<stitch::Copy> sample,
        const StitchOptions& all_options, stitch::Backend& backend, const Execution& execution, Watch& watch)
      : look(chosen),
        options(in_bins(all_options, look.bin)),
        layout(scan.tiles, look.bin),
        reader(stitch::binned(stitch::retouched(scan.reader, look.retouching), look.bin)),
        searcher(layout, reader, find_pattern(std::move(sample), execution.memory), backend, execution.memory,
                 watch),
        survey(searcher, options) {}

  [[nodiscard]] std::vector<float> find_pattern(std::vector<stitch::Copy> sample, Index memory) const {
    if (look.bin > 1) sample.clear();
    if (look.retouching.any()) {
      tbb::parallel_for_each(sample, [this](stitch::Copy& tile) {
        tile =
            stitch::copy_of(stitch::RetouchedTile(ImageView(tile.bytes.data(), tile.info), look.retouching));
      });
    }
    if (sample.empty()) sample = stitch::read_sample(layout, reader, memory / 2);
    return stitch::fixed_pattern(sample);
  }

  Look look;
  StitchOptions options;
  stitch::Layout layout;
  TileReader reader;
  stitch::Searcher searcher;
  stitch::Survey survey;
};

Message heading_of(const Look& look) {
  const stitch::Retouching& own = look.retouching;
  Message heading;
  heading.put(look.bin).put(own.hot_pixels).put(own.padding).put(own.pedestal).put(own.gain).put(own.noise);
  return heading;
}

Look read_look(MessageReader& request) {
  return {request.get<int>(),
          {request.get<bool>(), request.get<bool>(), request.get<double>(), request.get<double>(),
           request.get<float>()}};
}

}  // namespace

class StitchPlan::Impl {
 public:
  Impl(const StitchOptions& options, const Execution& execution) : options_(options) {
    check(options);
    const Clock::time_point start = Clock::now();
    execution_ = checked(execution);
    unreported_start_up_ = seconds_since(start);
  }

  StitchResult run(std::span<const Tile> tiles, const TileReader& reader, const Progress& progress,
                   Cluster* cluster) {
    const Clock::time_point start = Clock::now();
    const Device device = use_device(tiles, reader, cluster == nullptr);
    const double start_up = seconds_since(start);

    const InPlaceOrder sorted(tiles, reader);
    StitchResult result = backend_.run([&](stitch::Backend& backend) {
      return tbb::task_arena(execution_.threads).execute([&] {
        return find_positions(sorted, backend, progress, cluster);
      });
    });
    sorted.restore(result);
    const double before = std::exchange(unreported_start_up_, 0);
    result.summary.device = device;
    result.summary.threads = execution_.threads;
    result.summary.start_up_seconds = device.kind == Device::Kind::cuda ? before + start_up : 0;
    result.summary.seconds = before + seconds_since(start);
    return result;
  }

  SurveyResult survey(std::span<const Tile> tiles, const TileReader& reader, const Progress& progress) {
    constexpr Index kPairs = 8;  // The most pairs that are tried on each axis.
    use_device(tiles, reader, false);
    const InPlaceOrder sorted(tiles, reader);
    return backend_.run([&](stitch::Backend& backend) {
      return tbb::task_arena(execution_.threads).execute([&] {
        Watch watch(progress, stitch::kRegistrationWork);
        return best_level(sorted, kPairs, backend, watch, nullptr)->survey.result();
      });
    });
  }

  std::string answer(std::string_view bytes, std::span<const Tile> tiles, const TileReader& reader,
                     const Progress& progress) {
    MessageReader request(bytes);
    const Look look = read_look(request);
    use_device(tiles, reader, true);
    const InPlaceOrder sorted(tiles, reader);
    return backend_.run([&](stitch::Backend& backend) {
      return tbb::task_arena(execution_.threads).execute([&] {
        Watch watch(progress, stitch::kRegistrationWork);
        return Level(sorted, look, {}, options_, backend, execution_, watch)
            .searcher.answer(request, stitch::kRegistrationWork);
      });
    });
  }

 private:
  Device use_device(std::span<const Tile> tiles, const TileReader& reader, bool searches_here) {
    const stitch::Layout layout(tiles, 1);
    // An EPYC core takes this long for each pixel of a scan that overlaps by a tenth.
    constexpr double kSeconds = 4e-9;
    const double core_seconds = kSeconds * static_cast<double>(layout.count() * layout.usual_size().area());
    const Device device =
        stitch::choose_device(execution_, searches_here ? core_seconds : 0, {reader(0).get()});
    backend_.use(device, [&] { return stitch::make_backend(device, execution_); });
    return device;
  }

  /// Surveys `pairs` on each axis under each preprocessing that may help, and keeps the one under which they
  /// match best.
  std::unique_ptr<Level> best_level(const InPlaceOrder& scan, Index pairs, stitch::Backend& backend,
                                    Watch& watch, Cluster* cluster) const {
    constexpr int kBinStep = 3;
    // The shortest side of a binned tile. A tenth of it is already a thin overlap.
    constexpr Index kLeastSide = 96;
    constexpr double kGoodEnough = stitch::Survey::kAmple / 2;
    constexpr double kClearlyBetter = 1.4;

    std::vector<stitch::Copy> sample =
        stitch::read_sample(stitch::Layout(scan.tiles, 1), scan.reader, execution_.memory / 2);
    const auto surveyed = [&](const Look& look) {
      auto level = std::make_unique<Level>(scan, look, std::exchange(sample, {}), options_, backend,
                                           execution_, watch);
      level->searcher.share_with(cluster, heading_of(look));
      level->survey.sample(pairs);
      return level;
    };
    std::unique_ptr<Level> best = surveyed({std::max(options_.bin, 1), stitch::choose_retouching(sample)});
    const auto consider = [&](const Look& look) {
      if (auto level = surveyed(look); level->survey.success() > kClearlyBetter * best->survey.success())
        best = std::move(level);
      best->searcher.forget_tiles();
    };
    // What looked like hot pixels may be the specimen, such as beads that are smaller than a pixel.
    if (Look look = best->look; look.retouching.hot_pixels && best->survey.success() < kGoodEnough) {
      look.retouching.hot_pixels = false;
      consider(look);
    }
    const Index side = std::min(best->layout.usual_size().rows, best->layout.usual_size().cols);
    for (int bin = kBinStep; options_.bin == 0 && best->survey.success() < kGoodEnough &&
                             !best->survey.looks_sharp() && side / bin >= kLeastSide;
         bin *= kBinStep) {
      consider({bin, best->look.retouching});
    }
    return best;
  }

  StitchResult find_positions(const InPlaceOrder& scan, stitch::Backend& backend, const Progress& progress,
                              Cluster* cluster) const {
    // A few pairs on each axis are enough to judge a preprocessing. Many are needed to find a specimen that
    // covers little of the scan.
    constexpr Index kFewPairs = 16;
    constexpr Index kManyPairs = 256;

    Watch watch(progress, stitch::kRegistrationWork);
    const std::unique_ptr<Level> best = best_level(scan, kFewPairs, backend, watch, cluster);
    best->survey.sample(kManyPairs);
    StitchResult result = stitch::register_scan(best->searcher, best->survey, best->options);
    to_pixels(result, best->look.bin);
    result.summary.hot_pixels = best->look.retouching.hot_pixels;
    result.summary.padding = best->look.retouching.padding;
    if (progress && !progress(1)) throw Cancelled();
    return result;
  }

  StitchOptions options_;
  Execution execution_;
  double unreported_start_up_ = 0;  ///< Seconds spent on finding the GPU, which the first run reports.
  BackendHolder<stitch::Backend> backend_;
};

StitchPlan::StitchPlan(const StitchOptions& options, const Execution& execution)
    : impl_(std::make_unique<Impl>(options, execution)) {}
StitchPlan::~StitchPlan() = default;
StitchPlan::StitchPlan(StitchPlan&&) noexcept = default;
StitchPlan& StitchPlan::operator=(StitchPlan&&) noexcept = default;

StitchResult StitchPlan::run(std::span<const Tile> tiles, const TileReader& reader, const Progress& progress,
                             Cluster* cluster) {
  return impl_->run(tiles, reader, progress, cluster);
}

SurveyResult StitchPlan::survey(std::span<const Tile> tiles, const TileReader& reader,
                                const Progress& progress) {
  return impl_->survey(tiles, reader, progress);
}

std::string StitchPlan::answer(std::string_view request, std::span<const Tile> tiles,
                               const TileReader& reader, const Progress& progress) {
  return impl_->answer(request, tiles, reader, progress);
}

}  // namespace subpix
