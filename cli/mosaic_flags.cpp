#include "mosaic_flags.h"

#include <utility>

namespace subpix::cli {
namespace {

Profiles open_profiles(const std::string& flag, const std::string& name, Inputs& inputs) {
  Profiles profiles;
  if (name.empty()) return profiles;
  blame(flag, [&] {
    for (std::unique_ptr<io::Raster>& raster : io::open_profiles(name)) {
      inputs.frames.push_back(raster->frame());
      profiles.push_back(std::move(raster));
    }
  });
  return profiles;
}

}  // namespace

void MosaicFlags::declare(Flags& flags) {
  using enum KernelType;
  flags.group("Mosaic");
  flags.add_custom("--blend", "overlay|average|linear", "Where tiles overlap",
                   "linear; overlay with --whole-pixels", [this](std::string_view text) {
                     for (const Blend blend : {Blend::overlay, Blend::average, Blend::linear}) {
                       if (to_string(blend) != text) continue;
                       options_.blend = blend;
                       return;
                     }
                     throw BadValue("one of overlay|average|linear");
                   });
  flags.add("--alpha", "POWER", options_.alpha, "Of the linear blend's weight; more shortens the transition");
  flags.add_switch("--whole-pixels", options_.whole_pixels,
                   "Round the positions, and leave values untouched");
  flags.add_choice("--kernel", {optimal, nearest, bilinear, bicubic, spline, sinc}, options_.kernel.type,
                   "bilinear never rings; spline and optimal keep more fine detail");
  flags.add("--flat", "RASTER", flat_, "Divide tiles by this: one band or page, or one for each channel");
  flags.add("--dark", "RASTER", dark_, "Subtract this from tiles first");
  flags.add_choice("--compression", {io::Compression::deflate, io::Compression::none}, compression_,
                   "Both are lossless");
  flags.add_custom("--channel-names", "NAME,...", "In place of the tiles' own; RGB becomes three channels",
                   "", [this](std::string_view text) {
                     const std::vector<std::string_view> names = split(text, ',');
                     channel_names_.assign(names.begin(), names.end());
                   });
}

MosaicOutput MosaicFlags::open(const std::string& path, std::span<const Tile> tiles,
                               std::vector<TileReader> channels, io::MosaicHeader header,
                               const Common& common, Inputs& inputs) const {
  header.compression = compression_;
  if (!channel_names_.empty()) {
    header.channel_names = channel_names_;
    header.rgb = false;
  }
  header.check(std::ssize(channels));
  MosaicOptions options = options_;
  options.flat = open_profiles("flat", flat_, inputs);
  options.dark = open_profiles("dark", dark_, inputs);
  protect_inputs({path}, inputs.frames);
  return {MosaicPlan(tiles, std::move(channels), std::move(options), common.execution),
          io::create_mosaic(path, header, common.overwrite)};
}

}  // namespace subpix::cli
