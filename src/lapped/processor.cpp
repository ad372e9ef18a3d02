#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <numbers>

#include "core/rect.h"
#include "lapped/levels.h"
#include "lapped/overlap_adder.h"
#include "lapped/surfaces.h"
#include "subpix/error.h"

namespace subpix {
namespace {

using lapped::Purpose;
using lapped::Workspace;

void fill_matrix(TrigTransform kind, TileProcessor::Direction direction, float (&matrix)[8][8]) {
  const bool sine = kind == TrigTransform::dst2 || kind == TrigTransform::dst4;
  const bool fourth = kind == TrigTransform::dct4 || kind == TrigTransform::dst4;
  for (int k = 0; k < 8; ++k) {
    const double waves = k + (fourth ? 0.5 : sine ? 1 : 0);
    const double scale = waves == 0 || waves == 8 ? std::numbers::sqrt2 / 4 : 0.5;
    for (int n = 0; n < 8; ++n) {
      const double angle = std::numbers::pi / 8 * waves * (n + 0.5);
      (direction == TileProcessor::Direction::forward ? matrix[k][n] : matrix[n][k]) =
          static_cast<float>(scale * (sine ? std::sin(angle) : std::cos(angle)));
    }
  }
}

void check_count(const char* what, Index count, Index needed) {
  if (count != needed)
    throw InputError(fmt::format("there are {} {}, but {} are needed", count, what, needed));
}

void check(const CorrelationOptions& options, Index shots) {
  constexpr double kMostSigma = kTileSide;
  if (options.groups.empty() ||
      std::ranges::any_of(options.groups, [](const auto& group) { return group.empty(); }))
    throw OptionError("groups", "there must be one at least, and each needs a pair");
  for (const std::vector<ShotPair>& group : options.groups) {
    for (const ShotPair& pair : group) {
      if (std::min(pair.first, pair.second) < 0 || std::max(pair.first, pair.second) >= shots)
        throw OptionError(
            "groups", fmt::format("the pair ({}, {}) is not among {} shots", pair.first, pair.second, shots));
    }
  }
  if (options.fat_zero && !(*options.fat_zero > 0))
    throw OptionError("fat-zero", fmt::format("{} is not above 0", *options.fat_zero));
  if (!(options.sigma >= 0 && options.sigma <= kMostSigma))
    throw OptionError("sigma", fmt::format("{} is not from 0 to {}", options.sigma, kMostSigma));
  if (!std::ranges::all_of(options.weights,
                           [](double weight) { return weight >= 0 && std::isfinite(weight); }))
    throw OptionError("weights", "each must be a number from 0 up");
  if (options.radius < 0 || options.radius > lapped::kPsfReach)
    throw OptionError("radius", fmt::format("{} is not from 0 to 7", options.radius));
}

}  // namespace

class TileProcessor::Impl {
 public:
  explicit Impl(const Execution& execution) : session_(execution) {}

  /// Readies the session for a call with these images and arrays. Any that is in device memory decides the
  /// device.
  template <class... Spans>
  lapped::Session& session_for(Index transforms, std::vector<const ImageSource*> images,
                               const Spans&... arrays) {
    std::deque<ImageView> views;
    [[maybe_unused]] const auto add = [&](const void* data, Index size, Memory memory) {
      if (size > 0)
        images.push_back(&views.emplace_back(static_cast<const std::uint8_t*>(data), Size{1, 1}, memory));
    };
    (add(arrays.data, arrays.size, arrays.memory), ...);
    session_.choose(static_cast<double>(transforms), images);
    return session_;
  }

  void transform(Span<float> values, std::optional<TrigTransform> down, TrigTransform across,
                 Direction direction) {
    const Index length = down ? 64 : 8;
    if (values.size < 0 || values.size % length != 0)
      throw InputError(fmt::format("{} values are not a multiple of {}", values.size, length));
    const Index items = ceil_div(values.size, Index{kTileSide} * kTileSide);
    session_for(items, {}, values).run([&](Workspace& workspace) {
      lapped::TrigBlocks op{workspace.input(Purpose::output, values), values.size, down.has_value(), {}, {}};
      if (down) fill_matrix(*down, direction, op.down);
      fill_matrix(across, direction, op.across);
      workspace.backend->run(op, items);
      workspace.copy(values.data, op.values, values.size);
    });
  }

 private:
  lapped::Session session_;
};

TileProcessor::TileProcessor(const Execution& execution) : impl_(std::make_unique<Impl>(execution)) {}
TileProcessor::~TileProcessor() = default;
TileProcessor::TileProcessor(TileProcessor&&) noexcept = default;
TileProcessor& TileProcessor::operator=(TileProcessor&&) noexcept = default;

void TileProcessor::transform(Span<float> values, TrigTransform kind, Direction direction) {
  impl_->transform(values, std::nullopt, kind, direction);
}

void TileProcessor::transform(Span<float> values, TrigTransform down, TrigTransform across,
                              Direction direction) {
  impl_->transform(values, down, across, direction);
}

void TileProcessor::forward(const Shot& shot, Span<const Point> centres, Span<TileSpectrum> out) {
  lapped::check_shots({&shot, 1});
  check_count("spectra", out.size, centres.size * shot.colours());
  impl_->session_for(out.size, shot.bands, centres, out).run([&](Workspace& workspace) {
    lapped::LoadedShots loaded(workspace, {&shot, 1}, true);
    loaded.cover(0, 0);
    TileSpectrum* spectra = workspace.backend->reaches(out.memory)
                                ? out.data
                                : workspace.reserve<TileSpectrum>(Purpose::spectra, out.size);
    workspace.backend->run(
        lapped::Forward{loaded.views[0], workspace.input(Purpose::centres, centres), false, spectra},
        centres.size);
    workspace.copy(out.data, spectra, out.size);
  });
}

void TileProcessor::inverse(Span<const TileSpectrum> spectra, std::span<const OutputView> out) {
  if (out.empty()) throw InputError("there is no image to fill");
  const Size size = out[0].image().info().size;
  const Size tiles = tile_grid(size);
  const auto colours = static_cast<int>(out.size());
  check_count("spectra", spectra.size, (tiles.rows + 2) * (tiles.cols + 2) * colours);
  std::vector<const ImageSource*> images;
  for (const OutputView& view : out) {
    if (view.image().info().size != size || view.image().info().type != SampleType::float32)
      throw InputError("the images to fill must be float32, and of one size");
    images.push_back(&view.image());
  }
  impl_->session_for(spectra.size, images, spectra).run([&](Workspace& workspace) {
    lapped::OverlapAdder adder(workspace, size, 0, tiles.rows, colours);
    adder.invert(workspace.input(Purpose::spectra, spectra), colours);
    for (int colour = 0; colour < colours; ++colour)
      adder.copy(colour, out[colour].at({}), out[colour].image().row_bytes());
  });
}

void TileProcessor::correlate(std::span<const Shot> shots, Span<const Point> centres,
                              const CorrelationOptions& options, Span<float> out) {
  lapped::check_shots(shots);
  check(options, std::ssize(shots));
  if (std::ranges::any_of(shots, [&](const Shot& shot) { return shot.colours() != shots[0].colours(); }))
    throw InputError("grey and colour images cannot be correlated with each other");
  const Index tiles = ceil_div(centres.size, std::ssize(shots));
  const Index side = 2 * options.radius + 1;
  check_count("centres", centres.size, tiles * std::ssize(shots));
  check_count("values for the surfaces", out.size, tiles * std::ssize(options.groups) * side * side);
  const Index transforms = centres.size * shots[0].colours() + tiles * std::ssize(options.groups);
  impl_->session_for(transforms, lapped::bands_of(shots), centres, out).run([&](Workspace& workspace) {
    lapped::LoadedShots loaded(workspace, shots, true);
    loaded.cover(0, 0);
    const double fat_zero =
        options.fat_zero ? *options.fat_zero : lapped::measure_levels(loaded, 1)[0].fat_zero();
    lapped::find_surfaces(loaded,
                          {options.groups,
                           false,
                           options.weights,
                           fat_zero,
                           {.sigma = options.sigma, .keep_mean = options.keep_mean},
                           options.radius},
                          centres, out);
  });
}

double TileProcessor::noise_ratio(const Shot& shot) {
  const Shot plain{shot.bands, shot.bayer};
  lapped::check_shots({&plain, 1});
  double ratio = 0;
  impl_->session_for(0, shot.bands).run([&](Workspace& workspace) {
    lapped::LoadedShots loaded(workspace, {&plain, 1});
    lapped::balance_mosaics(loaded);
    ratio = lapped::measure_noise_ratio(loaded, 0, plain);
  });
  return ratio;
}

}  // namespace subpix
