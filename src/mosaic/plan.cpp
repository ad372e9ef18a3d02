#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "core/option_ranges.h"
#include "core/rect.h"
#include "core/resources.h"
#include "core/watch.h"
#include "mosaic/assemble.h"
#include "mosaic/shading.h"
#include "subpix/error.h"
#include "subpix/mosaic.h"

namespace subpix {
namespace {

constexpr Index kBlockUnit = 16;  // TIFF requires the sides of its tiles to be multiples of this.
constexpr Index kMaxBlock = 4096;
// This many usual blocks make a million pixels square. More means that the positions are in the wrong unit.
constexpr Index kMaxBlocks = Index{1} << 22;

MosaicOptions completed(MosaicOptions options) {
  ranges::kAlpha.check(options.alpha);
  if (options.block < kBlockUnit || options.block > kMaxBlock || options.block % kBlockUnit != 0) {
    throw OptionError(
        "block", fmt::format("{} is not a multiple of {} up to {}", options.block, kBlockUnit, kMaxBlock));
  }
  options.whole_pixels |= options.labels;
  if (!options.blend) options.blend = options.whole_pixels ? Blend::overlay : Blend::linear;
  return options;
}

std::vector<Size> levels_for(std::span<const mosaic::Placement> placements, const MosaicOptions& options) {
  Size size;
  for (const mosaic::Placement& placement : placements)
    size = {std::max(size.rows, placement.area.end_row()), std::max(size.cols, placement.area.end_col())};
  if (tiles_under(whole(size), {options.block, options.block}).area() > kMaxBlocks) {
    throw InputError(fmt::format(
        "the mosaic would be {}x{}, which is too large; are the positions in pixels?", size.rows, size.cols));
  }
  std::vector<Size> levels{size};
  while (options.pyramid && std::max(size.rows, size.cols) > options.block)
    size = levels.emplace_back(Size{ceil_div(size.rows, 2), ceil_div(size.cols, 2)});
  return levels;
}

}  // namespace

std::string_view to_string(Blend blend) {
  static constexpr std::array kNames = {"overlay", "average", "linear"};
  return kNames.at(static_cast<std::size_t>(blend));
}

std::shared_ptr<const ImageSource> mosaic::Inputs::open(Index tile, Index channel) const {
  std::shared_ptr<const ImageSource> source = channels[channel](tile);
  const Size size = source->info().size;
  if (const Size stated = placements[tile].area.size(); size != stated) {
    throw InputError(fmt::format("tile {} is {}x{} in channel {}, but the layout says {}x{}", tile, size.rows,
                                 size.cols, channel + 1, stated.rows, stated.cols));
  }
  if (source->info().type != shape.type) {
    throw InputError(
        fmt::format("tile {} has another sample type in channel {} than the first tile", tile, channel + 1));
  }
  return source;
}

MosaicPlan::MosaicPlan(std::span<const Tile> tiles, std::vector<TileReader> channels, MosaicOptions options,
                       const Execution& execution)
    : channels_(std::move(channels)),
      options_(completed(std::move(options))),
      execution_(checked({{Device::Kind::cpu}, execution.threads, execution.memory})),
      kernel_(options_.kernel) {
  if (tiles.empty() || channels_.empty()) throw InputError("a mosaic needs a tile and a channel");
  for (const Tile& tile : tiles) check_image_size("tile", sizes_.emplace_back(tile.size));
  type_ = channels_.front()(0)->info().type;
  if (is_complex(type_)) throw InputError("the tiles are complex; a mosaic takes real samples");
  if (options_.integers != WideIntegers::none && type_ != SampleType::float64)
    throw OptionError("integers", "applies only to tiles of float64");
  flats_ = mosaic::check_profiles(options_, sizes_, std::ssize(channels_));

  // A mosaic of the first tile alone shows up mixed types, and a memory limit that can never do.
  const std::vector<mosaic::Placement> first{{whole(sizes_.front()), {}}};
  const mosaic::Inputs first_alone{
      channels_, options_, kernel_, first, {levels_for(first, options_), type_, 1, 1, options_.block}};
  for (Index channel = 0; channel < std::ssize(channels_); ++channel)
    std::ignore = first_alone.open(0, channel);
  std::ignore = mosaic::divide_memory(first_alone, execution_);
}

MosaicSummary MosaicPlan::run(std::span<const Point> positions, MosaicSink& sink,
                              const Progress& progress) const {
  const Clock::time_point start = Clock::now();
  const Index channels = std::ssize(channels_);
  const Index samples = channels == 3 && sink.wants_colour() ? 3 : 1;
  auto placements = mosaic::place_tiles(sizes_, positions, options_.whole_pixels);
  const MosaicShape shape{levels_for(placements, options_),
                          type_,
                          channels / samples,
                          samples,
                          options_.block,
                          options_.integers,
                          options_.labels};
  const mosaic::Inputs inputs{channels_, options_, kernel_, std::move(placements), shape};
  const mosaic::MemoryShares shares = mosaic::divide_memory(inputs, execution_);

  sink.begin(shape);
  const mosaic::ReadCounts counts = mosaic::assemble(inputs, shares, sink, progress);
  sink.end();
  return {shape,
          *options_.blend,
          flats_,
          static_cast<double>(counts.reads) / static_cast<double>(channels * std::ssize(sizes_)),
          counts.padded_tiles,
          shares.threads,
          seconds_since(start)};
}

}  // namespace subpix
