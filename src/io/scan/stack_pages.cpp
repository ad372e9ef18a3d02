#include "io/scan/stack_pages.h"

#include <algorithm>
#include <cmath>

#include "core/resources.h"
#include "subpix/io/raster.h"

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

/// Returns up to `most` numbers, spread evenly below `count`.
std::vector<Index> spread_over(Index count, Index most) {
  std::vector<Index> picks(std::min(count, most));
  for (Index k = 0; k < std::ssize(picks); ++k) picks[k] = (2 * k + 1) * count / (2 * std::ssize(picks));
  return picks;
}

/// Reads up to a million pixels, in whole rows from the middle.
std::vector<double> middle_rows(const ImageSource& source) {
  constexpr Index kPixels = Index{1} << 20;
  const Size size = source.info().size;
  const Index rows = std::clamp<Index>(kPixels / size.cols, 1, size.rows);
  return read_numbers(source, {(size.rows - rows) / 2, 0, rows, size.cols});
}

/// Whether some channel lies in patches of one value, as labels do and counts do not.
bool holds_labels(const ScanFiles& scan) {
  constexpr Index kMostTiles = 16;
  constexpr Index kEnoughPixels = 10'000;
  for (int channel = 0; channel < std::ssize(scan.channels); ++channel) {
    Index filled = 0;
    Index repeated = 0;
    for (const Index tile : spread_over(std::ssize(scan.tiles), kMostTiles)) {
      const std::vector<double> values = middle_rows(*scan.reader(channel)(tile));
      for (std::size_t k = 1; k < values.size(); ++k) {
        if (values[k] == 0 || std::isnan(values[k])) continue;
        ++filled;
        repeated += static_cast<Index>(values[k] == values[k - 1]);
      }
      if (filled >= kEnoughPixels) break;
    }
    if (2 * repeated > filled) return true;
  }
  return false;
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

void settle_alpha(std::span<StackPages> tiles) {
  constexpr Index kMostPages = 6;
  std::vector<const Page*> tagged;
  for (const StackPages& tile : tiles) {
    for (const Page& page : tile.pages) {
      if (page.alpha != 0 && !page.masked) tagged.push_back(&page);
    }
  }
  Index opaque = 0;
  Index partial = 0;
  for (const Index k : spread_over(std::ssize(tagged), kMostPages)) {
    const double full = tagged[k]->type == SampleType::uint16 ? 65535 : 255;
    for (const double value : middle_rows(*open_band(*tagged[k], tagged[k]->alpha))) {
      if (value > 0) ++(value == full ? opaque : partial);
    }
  }
  for (StackPages& tile : tiles) {
    for (Page& page : tile.pages) {
      if (page.alpha == 0 || page.masked) continue;
      page.masked = opaque > partial;
      page.rgb = page.rgb && page.masked;
      if (!page.masked) continue;
      std::erase(page.bands, page.alpha);
      if (partial > 0)
        tile.caveats.emplace_back("has an alpha band, whose partly transparent pixels count as opaque");
    }
  }
}

void note_integers(GDALDataType stored, ScanFiles& scan) {
  if (scan.type != SampleType::float64 || GDALDataTypeIsInteger(stored) == 0) return;
  scan.integers = stored == GDT_UInt32  ? WideIntegers::uint32
                  : stored == GDT_Int32 ? WideIntegers::int32
                                        : WideIntegers::none;
  scan.labels = holds_labels(scan);
}

}  // namespace subpix::io
