#include "workflow/inputs/inputs.h"

#include <fmt/format.h>

#include <cmath>

#include "subpix/io/field_file.h"
#include "subpix/resample.h"

namespace subpix::workflow {
namespace {

/// The annotations relate two swaths burst by burst, which no smooth transform can.
bool both_have_bursts(const io::Frame& a, const io::Frame& b) {
  return a.swath && b.swath && !a.swath->bursts.empty() && !b.swath->bursts.empty();
}

}  // namespace

ImageOptions ImageOptions::over(const ImageOptions& shared) const {
  const auto either = [](const auto& own, const auto& other) { return own ? own : other; };
  return {either(band, shared.band),
          either(frequency, shared.frequency),
          either(polarisation, shared.polarisation),
          either(no_data, shared.no_data),
          either(shape, shared.shape),
          either(dtype, shared.dtype),
          either(byte_order, shared.byte_order),
          either(swath, shared.swath)};
}

io::OpenOptions open_options(const ImageOptions& image, const std::string& name) {
  io::OpenOptions options;
  options.band = image.band.value_or(options.band);
  options.frequency = image.frequency.value_or("");
  options.polarisation = image.polarisation.value_or("");
  options.swath = image.swath.value_or("");
  options.no_data = image.no_data;
  if (image.shape) {
    if (!image.dtype) throw OptionError("dtype", fmt::format("needed with `shape`, to read {}", name));
    options.raw = {*image.shape, *image.dtype, image.byte_order.value_or(io::ByteOrder::little)};
  } else if (image.dtype || image.byte_order) {
    throw OptionError(
        "shape", fmt::format("needed with `{}`, to read {}", image.dtype ? "dtype" : "byte-order", name));
  }
  return options;
}

std::unique_ptr<io::Raster> open_image(const io::Input& input, const ImageOptions& image) {
  io::OpenOptions options = open_options(image, input.name);
  options.whole_colours = true;
  return io::open_raster(input, options);
}

Picture::Picture(const io::Input& input, const io::Raster& opened, const ImageOptions& image,
                 bool all_bands) {
  if (!all_bands || opened.picture_bands().size() == 1) {
    bands_ = {&opened};
    return;
  }
  io::OpenOptions options = open_options(image, input.name);
  options.whole_colours = true;
  others_ = io::open_bands(input, options);
  for (const int number : opened.picture_bands()) {
    // Real bands may have been mixed into grey.
    const bool same = is_complex(opened.info().type) && number == image.band.value_or(1);
    bands_.push_back(same ? &opened : others_.at(bands_.size()).get());
    if (resampled_type(bands_.back()->info().type) != resampled_type(bands_.front()->info().type))
      throw InputError(opened.frame().name + ": its bands differ in type; resample each with `band`");
  }
}

io::ImageHeader Picture::header(const io::Frame& grid) const {
  io::ImageHeader header{{grid.size, resampled_type(bands_.front()->info().type), {}}, {}, grid.georeference};
  // No-data is a real number in these formats, and some readers object to one on complex samples.
  if (!is_complex(header.info.type)) header.info.no_data = NAN;
  for (const io::Raster* band : bands_) header.bands.push_back(band->label());
  header.metadata = bands_.front()->frame().metadata;
  header.metadata.insert(header.metadata.end(), grid.grid_metadata.begin(), grid.grid_metadata.end());
  return header;
}

OpenedPair open_pair(const ImagePair& images, bool hide_fill, OpenedInputs& inputs) {
  OpenedPair pair;
  pair.reference = open_image(images.reference, images.reference_only.over(images.both));
  pair.secondary = open_image(images.secondary, images.secondary_only.over(images.both));
  inputs.frames.insert(inputs.frames.end(), {pair.reference->frame(), pair.secondary->frame()});
  pair.relation = inputs.relate(pair.reference->frame(), *pair.secondary,
                                images.ignore_georeferencing ? Georeferencing::ignored : Georeferencing::any);
  const Offset shift = pair.matched_shift = pair.relation.shift;
  if (!pair.relation.paired_by.empty() && shift != Offset{std::round(shift.down), std::round(shift.across)} &&
      !both_have_bursts(pair.reference->frame(), pair.secondary->frame())) {
    inputs.warnings.push_back(fmt::format(
        "{} put the images' origins {:.2f} px down and {:.2f} px across apart, and any error in that "
        "passes for motion; if the images are already aligned, give `ignore-georeferencing`",
        pair.relation.paired_by, shift.down, shift.across));
  }
  if (const auto& regridding = pair.relation.regridding) {
    const Rect area = regridding->surroundings();
    pair.regridded = regridding->image(*pair.secondary, area, hide_fill);
    pair.matched_shift = {static_cast<double>(-area.row), static_cast<double>(-area.col)};
  }
  return pair;
}

GridRelation OpenedInputs::relate(const io::Frame& grid, const io::Raster& secondary, Georeferencing used) {
  if (used == Georeferencing::ignored) return {{}, nullptr, kPairedByPixels};
  const io::Frame& own = secondary.frame();
  const bool placed = used == Georeferencing::any || (grid.on_map() && own.on_map());
  if (const std::optional<Offset> shift = placed ? io::shift_between(grid, own) : Offset{}) {
    if (grid.on_map() != own.on_map()) {
      warnings.push_back(fmt::format("only {} is on a map, so both are taken to begin at the same place",
                                     (grid.on_map() ? grid : own).name));
    }
    return {*shift, nullptr, placed ? io::related_by(grid, own) : ""};
  }
  if (both_have_bursts(grid, own)) return {};
  auto regridding = std::make_unique<io::Regridding>(grid, own);
  if (!regridding->doubt().empty()) warnings.push_back(regridding->doubt());
  regridded.emplace_back("secondary", regridding->description());
  return {{}, std::move(regridding)};
}

std::unique_ptr<ImageSource> OpenedInputs::open_mask(const std::string& option, const io::Input& input,
                                                     const io::Frame& grid) {
  io::Mask mask;
  with_option_context(option, [&] { mask = io::open_mask(input, grid); });
  frames.push_back(std::move(mask.frame));
  if (mask.ignores_terrain) {
    warnings.push_back(
        fmt::format("control points place `{}` on level ground, so the terrain displaces it; lookup rasters "
                    "would follow the terrain",
                    option));
  }
  if (!mask.origin.empty()) regridded.emplace_back(option, std::move(mask.origin));
  return std::move(mask.pixels);
}

std::unique_ptr<io::Raster> OpenedInputs::open_on_grid(const std::string& option, const io::Input& input,
                                                       const io::Frame& grid) {
  std::unique_ptr<io::Raster> raster;
  with_option_context(option, [&] {
    raster = io::open_raster(input, {.band = 1});
    io::require_same_grid(grid, raster->frame());
  });
  frames.push_back(raster->frame());
  return raster;
}

void reserve_field(MemoryBudget& budget, const io::Input& input) {
  constexpr Index kWindowBytes = 64;  // A window has its match, and its offset once the holes are filled.
  if (input.empty() || input.array || input.field) return;
  Size cells;
  try {
    cells = io::open_raster(input, {.band = 1})->info().size;
    if (cells == io::offsets_frame(input).size) return;
  } catch (const InputError&) {
    return;  // Reading it will say what is wrong, and for which option.
  }
  budget.reserve(kWindowBytes * cells.area(), "the field " + input.name);
}

void with_option_context(const std::string& option, const std::function<void()>& open) try {
  open();
} catch (const InputError& error) {
  throw OptionError(option, error.what());
}

}  // namespace subpix::workflow
