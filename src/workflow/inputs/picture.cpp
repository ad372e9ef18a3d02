#include "workflow/inputs/picture.h"

#include <cmath>

#include "subpix/resample.h"

namespace subpix::workflow {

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

}  // namespace subpix::workflow
