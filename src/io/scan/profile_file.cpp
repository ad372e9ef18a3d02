// Flat-field and dark-field profiles, which are read as tiles are so that their values mean the same.
#include "io/scan/stack_pages.h"
#include "subpix/io/mosaic_file.h"

namespace subpix::io {

ProfileFile open_profiles(const Input& input) {
  if (input.array || input.field) {
    auto bands = open_bands(input, {.masks = false});
    return {Profiles(std::make_move_iterator(bands.begin()), std::make_move_iterator(bands.end()))};
  }
  const std::string& path = input.name;
  TileFiles files;
  const FileDescription file = files.describe(path);
  // ImageJ calls the pages of a plain stack slices, so every plane counts.
  Stack all = files.stack(file, std::nullopt, {});
  for (Index plane = 1; plane < all.depths * all.times; ++plane) {
    const Stack next = files.stack(file, std::nullopt, {plane % all.depths, plane / all.depths});
    all.pages.insert(all.pages.end(), next.pages.begin(), next.pages.end());
  }

  StackPages found = read_pages(all, files);
  settle_alpha({&found, 1});
  ProfileFile result{.files = std::move(found.files),
                     .turned = found.pages[0].orientation != Orientation::top_left};
  result.files.push_back(path);
  if (!found.caveats.empty()) result.warnings = {path + ": " + found.caveats.front()};
  for (Page& page : found.pages) {
    if (page.no_data == 0) page.no_data.reset();  // Writers declare it by habit, and a dark may well be 0.
    for (int channel = 0; channel < std::ssize(page.bands); ++channel)
      result.profiles.push_back(open_channel(page, channel));
  }
  return result;
}

}  // namespace subpix::io
