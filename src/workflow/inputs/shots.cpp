#include "workflow/inputs/shots.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

namespace subpix::workflow {
namespace {

constexpr std::array kPatterns = {Bayer::rggb, Bayer::grbg, Bayer::gbrg, Bayer::bggr};

Bayer pattern_of(std::string_view colours) {
  return *std::ranges::find_if(kPatterns, [&](Bayer pattern) { return to_string(pattern) == colours; });
}

/// Returns the colours with which a mosaic begins once it is turned upright.
std::optional<Bayer> as_displayed(std::optional<Bayer> stored, const io::Frame& frame) {
  if (!stored) return stored;
  std::string colours;
  for (const Pixel pixel : {Pixel{0, 0}, Pixel{0, 1}, Pixel{1, 0}, Pixel{1, 1}}) {
    const Pixel source = io::stored_pixel(pixel, frame.size, frame.orientation);
    colours += to_string(*stored)[2 * std::abs(source.row % 2) + std::abs(source.col % 2)];
  }
  return pattern_of(colours);
}

}  // namespace

ShotFile::ShotFile(const io::Input& input, const ShotOptions& options, const ShotFile* partner)
    : opened_(open_image(input, options.image)),
      picture_(input, *opened_, options.image, !options.image.band) {
  std::optional<Bayer> stored = options.bayer;
  if (const std::optional<std::string>& declared = opened_->frame().mosaic) {
    if (declared->empty() && !stored)
      throw InputError(
          input.name +
          ": is a DNG whose mosaic is not of Bayer's kind, with red, green and blue in 2x2 pixels");
    if (!stored) stored = pattern_of(*declared);
    if (!declared->empty() && to_string(*stored) != *declared)
      warnings_.push_back(fmt::format("{}: says that its mosaic is {}, but `bayer={}` is followed",
                                      input.name, *declared, to_string(*stored)));
  }
  shot_.bayer = as_displayed(stored, opened_->frame());
  if (is_complex(opened_->info().type))
    throw InputError(input.name + ": is complex, and only real images are taken");
  const std::vector<const io::Raster*>& bands = picture_.bands();
  const bool has_further =
      bands.size() > 3 && bands[0]->label().colour == "Red" && bands[2]->label().colour == "Blue";
  const std::size_t count = has_further ? 3 : bands.size();
  if (count != 1 && (options.bayer || count != 3)) {
    throw InputError(
        fmt::format("{}: has {} bands, but {}; `band` chooses one", input.name, count,
                    options.bayer ? "a raw mosaic has one" : "must have one, or red, green and blue"));
  }
  const std::deque<Normalised>& model = partner != nullptr ? partner->scales_ : scales_;
  for (std::size_t k = 0; k < bands.size(); ++k) {
    const Normalised* like = model.empty() ? nullptr : &model[k < model.size() ? k : 0];
    (k < count ? shot_.bands : further_bands_).push_back(&scales_.emplace_back(*bands[k], like).image());
  }
}

io::ImageHeader ShotFile::header() const {
  io::ImageHeader header = picture_.header(frame());
  if (std::ranges::equal(scales_, original_bands(), {}, [](const Normalised& band) { return &band.image(); }))
    header.info.type = SampleType::float32;
  if (!shot_.bayer) return header;
  const io::BandLabel raw = header.bands.front();
  header.bands.clear();
  for (const char* colour : {"Red", "Green", "Blue"})
    header.bands.push_back({"", raw.unit, raw.scale, raw.offset, colour});
  return header;
}

void RestoringSink::write(Index first_row, Index rows, const void* samples) {
  const auto write_as = [&]<class Sample>(std::vector<Sample> restored) {
    std::ranges::transform(std::span(static_cast<const float*>(samples), restored.size()), restored.begin(),
                           [&](float value) { return static_cast<Sample>(scale_.original(value)); });
    output_.write(first_row, rows, restored.data());
  };
  const Index count = rows * info_.size.cols;
  info_.type == SampleType::float64 ? write_as(std::vector<double>(count))
                                    : write_as(std::vector<float>(count));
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

}  // namespace subpix::workflow
