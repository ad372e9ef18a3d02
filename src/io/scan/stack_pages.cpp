#include "io/scan/stack_pages.h"

#include "core/resources.h"

namespace subpix::io {
namespace {

/// GDAL is asked only for what libtiff's pass left open.
Page completed_page(const TiffPage& tiff, bool ignore_palette, StackPages& found) {
  const bool may_be_indexed = tiff.has_palette && !ignore_palette && tiff.page.type == SampleType::uint8;
  Page page = tiff.page;
  if (!tiff.described || tiff.has_palette || tiff.has_gdal_tags) {
    const Page probed = probe_page(page.name, true, !may_be_indexed, found.files);
    if (!tiff.described || !probed.palette.empty()) page = probed;
    page.no_data = probed.no_data;
    page.band_names = probed.band_names;
    page.metadata = probed.metadata;
    page.orientation = tiff.page.orientation;
    page.pixel_size = tiff.page.pixel_size;
  }
  if (!tiff.min_is_white) return page;
  if (tiff.greatest && !ignore_palette) {
    page.white = tiff.greatest;
    for (ChannelMetadata& stated : page.metadata) {
      if (!stated.is_scaled()) continue;
      stated.offset += *page.white * stated.scale;
      stated.scale = -stated.scale;
    }
    found.caveats.emplace_back("is MinIsWhite, so its values are inverted to keep its look");
  } else {
    found.caveats.emplace_back("is MinIsWhite, but its values are kept, so it will look negative");
  }
  return page;
}

}  // namespace

StackPages read_pages(const Stack& stack, TileFiles& files) {
  StackPages found;
  if (!stack.metadata_file.empty()) found.files.push_back(stack.metadata_file);
  for (const PageAddress& address : stack.pages) {
    found.files.push_back(address.path);
    const std::vector<TiffPage>& known = files.pages(address.path);
    Page& page = found.pages.emplace_back(
        known.empty() ? probe_page(address.path, false, false, found.files)
                      : completed_page(known[address.index], stack.ignore_palette, found));
    if (page.displayed_size() != found.pages[0].displayed_size() || page.type != found.pages[0].type) {
      throw InputError(address.path + ": the channels differ in size or in their type of sample");
    }
    check_image_size(("tile " + address.path).c_str(), page.size);
    // Channels are assembled one by one, so a saturated red would be taken for missing, and become 0.
    if (page.rgb && page.no_data && (*page.no_data != 0 || !page.palette.empty())) {
      page.no_data.reset();
      found.caveats.emplace_back(
          "has a no-data value, which is ignored: in colour, only an RGB of 0 counts as missing");
    }
  }
  return found;
}

}  // namespace subpix::io
