#include "io/scan/tile_set.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "io/paths.h"
#include "io/scan/stack_pages.h"
#include "io/scan/tile_files.h"

namespace subpix::io {
namespace {

/// Writers round the size differently from tile to tile; another objective changes it by far more.
constexpr double kPixelSizeTolerance = 0.01;

/// Runs `work`, and puts a failure down to the entry's line.
template <class Work>
void with_line_context(const ListedTile& entry, Work work) try {
  work();
} catch (const OptionError&) {
  throw;
} catch (const InputError& error) {
  if (entry.where.empty()) throw;
  const bool elsewhere = !is_present(entry.name.path) && !entry.name.name.starts_with('/');
  throw InputError(entry.where + ": " + error.what() +
                   (elsewhere ? "; `tile-dir` names the tiles' folder" : ""));
}

/// Names the entry's file and any series, for messages.
std::string tile_label(const ListedTile& entry) {
  return to_string(TileName{entry.name.path, "", entry.name.series});
}

void find_stacks(std::vector<ListedTile>& entries, Slice slice, TileFiles& files) {
  std::map<std::string, std::size_t> group_of;
  std::vector<std::vector<ListedTile*>> groups;  // A file's XML is parsed once for all of its series.
  for (ListedTile& entry : entries) {
    if (entry.stack) continue;
    const std::size_t group = group_of.emplace(entry.name.path, groups.size()).first->second;
    groups.resize(group_of.size());
    groups[group].push_back(&entry);
  }
  for_each_file(std::ssize(groups), [&](Index k) {
    std::optional<FileDescription> file;
    for (ListedTile* entry : groups[k]) {
      with_line_context(*entry, [&] {
        if (!file) file = files.describe(entry->name.path);
        entry->stack = files.stack(*file, entry->name.series, slice);
      });
    }
  });
}

void require_own_pixels(const std::vector<ListedTile>& entries) {
  std::map<std::pair<std::string, Index>, const ListedTile*> owners;
  for (const ListedTile& entry : entries) {
    const PageAddress& page = entry.stack->pages[0];
    const ListedTile* owner = owners.emplace(std::pair(page.path, page.index), &entry).first->second;
    if (owner == &entry) continue;
    if (entry.where.empty())
      throw InputError(tile_label(entry) + ": has the same pixels as " + tile_label(*owner));
    throw InputError(
        fmt::format("{}: {} is already listed at {}", entry.where, to_string(entry.name), owner->where));
  }
}

bool is_rgb(const std::vector<Page>& pages) {
  return pages.size() == 1 && pages[0].rgb;
}

/// Returns words such as "2 channels of UInt16". Tiles are alike if these words are.
std::string describe_samples(const std::vector<Page>& pages) {
  std::size_t count = 0;
  for (const Page& page : pages) count += page.bands.size();
  return fmt::format("{} of {}",
                     is_rgb(pages) ? "RGB" : fmt::format("{} channel{}", count, count == 1 ? "" : "s"),
                     GDALGetDataTypeName(gdal_type(pages[0].type)));
}

std::vector<std::string> name_channels(const std::vector<Page>& pages, const Stack& stack) {
  if (is_rgb(pages)) return {"Red", "Green", "Blue"};
  std::vector<std::string> names;
  for (std::size_t k = 0; k < pages.size(); ++k) {
    const Page& page = pages[k];
    for (std::size_t band = 0; band < page.bands.size(); ++band) {
      std::string name = band < page.band_names.size() ? page.band_names[band] : "";
      if (k < stack.channels.size() && !stack.channels[k].empty()) {
        name = page.bands.size() == 1 ? stack.channels[k] : fmt::format("{} {}", stack.channels[k], band + 1);
      }
      names.push_back(name.empty() ? fmt::format("Channel {}", names.size() + 1) : name);
    }
  }
  return names;
}

/// Merges what the pages say of their bands with what the stack says of its pages.
std::vector<ChannelMetadata> describe_channels(const std::vector<Page>& pages, const Stack& stack) {
  std::vector<ChannelMetadata> channels;
  for (std::size_t k = 0; k < pages.size(); ++k) {
    for (std::size_t band = 0; band < pages[k].bands.size(); ++band) {
      ChannelMetadata& own = channels.emplace_back(pages[k].metadata_of(band));
      // Several bands of one page may each have a Channel of their own.
      const std::size_t entry = pages.size() == 1 ? band : k;
      if (entry >= stack.metadata.size()) continue;
      const ChannelMetadata& stated = stack.metadata[entry];
      own.fluorophore = stated.fluorophore;
      own.excitation = stated.excitation;
      if (stated.emission) own.emission = stated.emission;
      if (stated.colour) own.colour = stated.colour;
    }
  }
  return channels;
}

/// A mosaic has one scale and offset for each channel, so tiles that differ in them must be blended as the
/// values that they mean. Throws InputError if they differ in their units, which cannot be converted.
void reconcile_scales(const std::vector<ListedTile>& entries, std::vector<StackPages>& found,
                      ScanFiles& scan) {
  for (std::size_t k = 1; k < entries.size(); ++k) {
    const std::vector<ChannelMetadata> channels = describe_channels(found[k].pages, *entries[k].stack);
    for (std::size_t channel = 0; channel < channels.size(); ++channel) {
      const ChannelMetadata& own = channels[channel];
      const ChannelMetadata& first = scan.channel_metadata[channel];
      if (!own.unit.empty() && !first.unit.empty() && own.unit != first.unit) {
        throw InputError(fmt::format("{}: its values are in {}, but those of {} are in {}",
                                     tile_label(entries[k]), own.unit, tile_label(entries[0]), first.unit));
      }
      scan.unpacked |= own.scale != first.scale || own.offset != first.offset;
    }
  }
  if (!scan.unpacked) return;
  for (StackPages& tile : found) {
    for (Page& page : tile.pages) page.unpack = true;
  }
  for (ChannelMetadata& channel : scan.channel_metadata) {
    channel.scale = 1;
    channel.offset = 0;
  }
}

/// Completes the stack's pixel size from TIFF's resolution, and turns it as the page is turned.
void settle_pixel_size(Stack& stack, const Page& page) {
  if (!stack.pixel_size) stack.pixel_size = page.pixel_size;
  if (stack.pixel_size && page.is_transposed()) std::swap(stack.pixel_size->down, stack.pixel_size->across);
}

std::optional<PixelSize> common_pixel_size(const std::vector<ListedTile>& entries) {
  const ListedTile* first = nullptr;
  for (const ListedTile& entry : entries) {
    if (!entry.stack->pixel_size) continue;
    if (first == nullptr) first = &entry;
    const PixelSize size = *entry.stack->pixel_size;
    const PixelSize usual = *first->stack->pixel_size;
    if (std::max(std::abs(size.down / usual.down - 1), std::abs(size.across / usual.across - 1)) >
        kPixelSizeTolerance) {
      throw InputError(fmt::format(
          "{}: its pixels are {:g}x{:g} um, but those of {} are {:g}x{:g}; `pixel-size` sets one for all",
          tile_label(entry), size.down, size.across, tile_label(*first), usual.down, usual.across));
    }
  }
  return first != nullptr ? first->stack->pixel_size : std::nullopt;
}

Point stage_in_pixels(const ListedTile& entry, const std::optional<PixelSize>& pixel_size) {
  if (const auto point = entry.stage->in_pixels(pixel_size)) return *point;
  throw OptionError("pixel-size",
                    "is needed, since the stage positions are lengths and the tiles state no pixel size");
}

}  // namespace

ScanFiles probe_tiles(Listing listing, Slice slice, const ScanOptions& options, TileFiles& files) {
  std::vector<ListedTile>& entries = listing.entries;
  find_stacks(entries, slice, files);
  require_own_pixels(entries);
  std::vector<StackPages> found(entries.size());
  for_each_file(std::ssize(entries), [&](Index k) {
    with_line_context(entries[k], [&] { found[k] = read_pages(*entries[k].stack, files); });
    settle_pixel_size(*entries[k].stack, found[k].pages[0]);
  });
  settle_alpha(found);

  const std::vector<Page>& first = found[0].pages;
  const std::string usual = describe_samples(first);
  for (std::size_t k = 1; k < entries.size(); ++k) {
    if (const std::string samples = describe_samples(found[k].pages); samples != usual)
      throw InputError(fmt::format("{}: has {}, but {} has {}", tile_label(entries[k]), samples,
                                   tile_label(entries[0]), usual));
  }
  ScanFiles scan;
  scan.format = listing.format;
  scan.rgb = is_rgb(first);
  scan.channels = name_channels(first, *entries[0].stack);
  scan.channel_metadata = describe_channels(first, *entries[0].stack);
  reconcile_scales(entries, found, scan);
  scan.type = first[0].channel_type();
  const auto has_first_type = [&](const StackPages& tile) {
    return std::ranges::all_of(tile.pages, [&](const Page& page) { return page.stored == first[0].stored; });
  };
  const GDALDataType stored =
      !scan.unpacked && std::ranges::all_of(found, has_first_type) ? first[0].stored : GDT_Unknown;
  scan.pixel_size =
      options.pixel_size ? PixelSize{*options.pixel_size, *options.pixel_size} : common_pixel_size(entries);
  scan.warnings = std::move(listing.warnings);
  if (const Index depths = entries[0].stack->depths; depths > 1 && !options.z) {
    scan.warnings.push_back(
        fmt::format("the tiles have {} focal planes, and only the first is used; `z` picks another", depths));
  }

  std::set<std::string> read(listing.files.begin(), listing.files.end());
  std::set<std::string> others(listing.other_files.begin(), listing.other_files.end());
  std::set<std::string> caveats;
  auto pages = std::make_shared<ScanPages>();
  for (std::size_t k = 0; k < entries.size(); ++k) {
    const ListedTile& entry = entries[k];
    scan.turned |= found[k].pages[0].orientation != Orientation::top_left;
    Tile& tile = scan.tiles.emplace_back(Tile{found[k].pages[0].displayed_size(), entry.cell});
    if (entry.stage) tile.stage = stage_in_pixels(entry, scan.pixel_size);
    scan.names.push_back(entry.name);
    read.insert(entry.name.path);
    read.insert(found[k].files.begin(), found[k].files.end());
    others.insert(entry.stack->all_files.begin(), entry.stack->all_files.end());
    for (const std::string& caveat : found[k].caveats) {
      if (caveats.insert(caveat).second)
        scan.warnings.push_back(fmt::format("{}, like any tile of its kind, {}", tile_label(entry), caveat));
    }
    pages->tiles.push_back(std::move(found[k].pages));
  }
  scan.files.assign(read.begin(), read.end());
  std::ranges::set_difference(others, read, std::back_inserter(scan.other_files));
  scan.pages = std::move(pages);
  note_integers(stored, scan);
  return scan;
}

Index count_times(const ListedTile& entry, TileFiles& files) {
  std::vector entries{entry};
  find_stacks(entries, {}, files);
  return entries[0].stack->times;
}

}  // namespace subpix::io
