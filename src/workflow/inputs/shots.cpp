#include "workflow/inputs/shots.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace subpix::workflow {
namespace {

constexpr std::array kPatterns = {Bayer::rggb, Bayer::grbg, Bayer::gbrg, Bayer::bggr};

/// Returns the colours with which a mosaic begins once it is turned upright.
std::optional<Bayer> as_displayed(std::optional<Bayer> stored, const io::Frame& frame) {
  if (!stored) return stored;
  std::string colours;
  for (const Pixel pixel : {Pixel{0, 0}, Pixel{0, 1}, Pixel{1, 0}, Pixel{1, 1}}) {
    const Pixel source = io::stored_pixel(pixel, frame.size, frame.orientation);
    colours += to_string(*stored)[2 * std::abs(source.row % 2) + std::abs(source.col % 2)];
  }
  return *std::ranges::find_if(kPatterns, [&](Bayer pattern) { return to_string(pattern) == colours; });
}

}  // namespace

ShotFile::ShotFile(const io::Input& input, const ShotOptions& options)
    : opened_(open_image(input, options.image)),
      picture_(input, *opened_, options.image, !options.image.band),
      shot_{{picture_.bands().begin(), picture_.bands().end()},
            as_displayed(options.bayer, opened_->frame())} {
  if (is_complex(opened_->info().type))
    throw InputError(input.name + ": is complex, and only real images are taken");
  if (shot_.bands.size() > 3 && picture_.bands()[0]->label().colour == "Red" &&
      picture_.bands()[2]->label().colour == "Blue")
    shot_.bands.resize(3);
  if (const std::size_t count = shot_.bands.size(); count != 1 && (options.bayer || count != 3)) {
    throw InputError(
        fmt::format("{}: has {} bands, but {}; `band` chooses one", input.name, count,
                    options.bayer ? "a raw mosaic has one" : "must have one, or red, green and blue"));
  }
}

std::span<const io::Raster* const> ShotFile::further_bands() const {
  return std::span(picture_.bands()).subspan(shot_.bands.size());
}

io::ImageHeader ShotFile::header() const {
  io::ImageHeader header = picture_.header(frame());
  header.info.type = SampleType::float32;
  header.bands.resize(shot_.bands.size());
  if (!shot_.bayer) return header;
  const io::BandLabel raw = header.bands.front();
  header.bands.clear();
  for (const char* colour : {"Red", "Green", "Blue"})
    header.bands.push_back({"", raw.unit, raw.scale, raw.offset, colour});
  return header;
}

// Zero is the commonest value of a point-spread function, whatever the file calls no-data.
PsfFile::PsfFile(const io::Input& input, int colours, io::Orientation orientation)
    : rasters_(io::open_bands(input, {.masks = false, .orientation = orientation})) {
  for (const auto& raster : rasters_) bands_.push_back(raster.get());
  try {
    check_psfs(bands_);
    if (std::ssize(bands_) > colours) throw InputError("has three colours, but the image is grey");
  } catch (const InputError& error) {
    throw InputError(input.name + ": " + error.what());
  }
}

std::vector<ImageSink*> sinks_of(io::ImageWriter& writer, std::size_t count) {
  std::vector<ImageSink*> sinks(count);
  for (std::size_t band = 0; band < count; ++band) sinks[band] = &writer.band(static_cast<int>(band));
  return sinks;
}

}  // namespace subpix::workflow
