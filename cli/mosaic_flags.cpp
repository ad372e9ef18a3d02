#include "mosaic_flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host.h"
#include "stitch_summary.h"

namespace subpix::cli {
namespace {

Profiles open_profiles(const std::string& flag, const io::Input& input, const io::ScanFiles& scan,
                       Inputs& inputs) {
  if (input.empty()) return {};
  io::ProfileFile file;
  blame(flag, [&] { file = io::open_profiles(input); });
  inputs.frames.push_back(files_as_frame(file.files));
  inputs.warnings.insert(inputs.warnings.end(), file.warnings.begin(), file.warnings.end());
  if (scan.turned && !file.turned) {
    inputs.warnings.push_back(
        input.name +
        ": has no orientation tag, but the tiles have, so it is applied to them as they are displayed");
  }
  return file.profiles;
}

std::vector<std::string> parse_names(std::string_view text) {
  std::vector<std::string> names;
  for (std::string_view name : split(text, ',')) {
    name.remove_prefix(std::min(name.find_first_not_of(' '), name.size()));
    names.emplace_back(name.substr(0, name.find_last_not_of(' ') + 1));
  }
  return names;
}

void add_flats(Summary& summary, const std::vector<FlatKind>& flats) {
  if (flats.empty()) return;
  std::vector<std::string> phrases;
  for (const FlatKind kind : flats) {
    summary.json["mosaic"]["flats"].push_back(kind == FlatKind::ratio ? "ratio" : "raw");
    phrases.emplace_back(kind == FlatKind::ratio ? "a ratio, used as it is"
                                                 : "a raw image, less any dark and scaled to a mean of 1");
  }
  if (std::ranges::count(flats, flats.front()) == std::ssize(flats)) {
    summary.add_line("flat", "taken for " + phrases.front());
    return;
  }
  for (std::size_t k = 0; k < phrases.size(); ++k)
    summary.add_line(fmt::format("flat {}", k + 1), "taken for " + phrases[k]);
}

}  // namespace

void MosaicOutput::create(const io::Output& output, const Common& common) {
  file = output.empty() ? common.host->mosaic(header) : io::create_mosaic(output, header, common.overwrite);
}

void MosaicOutput::write(std::span<const Point> positions, const Progress& progress, Summary& summary) const {
  const MosaicSummary mosaic = plan.run(positions, *file, progress);
  add_mosaic(summary, mosaic);
  add_flats(summary, mosaic.flats);
}

void MosaicFlags::declare(Flags& flags) {
  using enum KernelType;
  flags.group("Mosaic");
  Flags own;
  own.add_custom(
      "--blend", "overlay|average|linear", "Where tiles overlap", "linear; overlay with --whole-pixels",
      [this](std::string_view text) {
        options_.blend = parse_choice<Blend>(text, {Blend::overlay, Blend::average, Blend::linear});
      });
  own.add("--alpha", "POWER", options_.alpha, "Of the linear blend's weight; more shortens the transition");
  own.add_switch("--whole-pixels", options_.whole_pixels, "Round the positions, and leave values untouched");
  own.add_choice("--kernel", {optimal, nearest, bilinear, bicubic, spline, sinc}, options_.kernel.type,
                 "bilinear never rings; spline and optimal keep more fine detail");
  own.add("--flat", "RASTER", flat_, "Divide tiles by this: one band or page, or one for each channel");
  own.add("--dark", "RASTER", dark_, "Subtract this from tiles first");
  own.add_choice("--compression", {io::Compression::deflate, io::Compression::none}, compression_,
                 "Both are lossless");
  own.add_custom("--channel-names", "NAME,...", "In place of the tiles' own; RGB becomes three channels", "",
                 [this](std::string_view text) { channel_names_ = parse_names(text); });
  given_.watch(own, flags);
}

void MosaicFlags::check(bool wanted) const {
  if (!wanted) given_.refuse_all("applies only to a mosaic, which -o names");
  if (options_.whole_pixels) given_.refuse("kernel", "nothing is interpolated with --whole-pixels");
  if (options_.blend ? options_.blend != Blend::linear : options_.whole_pixels)
    given_.refuse("alpha", "applies only to --blend linear");
}

MosaicOutput MosaicFlags::open(const io::ScanFiles& scan, const Common& common, Inputs& inputs) const {
  std::vector<TileReader> channels(scan.channels.size());
  for (int index = 0; index < std::ssize(channels); ++index) channels[index] = scan.reader(index);
  io::MosaicHeader header{scan.channels, scan.rgb, {}, compression_, scan.channel_metadata};
  if (scan.pixel_size) header.pixel_size = {scan.pixel_size->down, scan.pixel_size->across};
  if (!channel_names_.empty()) {
    header.channel_names = channel_names_;
    header.rgb = false;
  }
  header.check(std::ssize(channels));
  MosaicOptions options = options_;
  options.flat = open_profiles("flat", flat_, scan, inputs);
  options.dark = open_profiles("dark", dark_, scan, inputs);
  options.integers = scan.integers;
  // Whoever asks for values to be mixed or corrected does not take them for labels.
  options.labels = scan.labels && options.blend.value_or(Blend::overlay) == Blend::overlay &&
                   options.flat.empty() && options.dark.empty();
  for (const char* flag : {"kernel", "alpha"}) {
    if (options.labels)
      given_.refuse(flag, "the tiles hold labels, which are not mixed unless --blend asks for it");
  }
  return {MosaicPlan(scan.tiles, std::move(channels), std::move(options), common.execution),
          std::move(header)};
}

}  // namespace subpix::cli
