// OME-TIFF as a layout: each image that has a stage position is a tile.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <set>

#include "io/scan/layouts/listing.h"
#include "io/scan/tile_files.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;

/// What became of one image, or of a file that describes none.
struct FoundImage {
  std::string name;
  std::optional<ListedTile> entry{};  ///< The tile, or nothing if the image has no stage position.
  bool unit_assumed = false;
  std::vector<std::string> files{};  ///< The files of an image that is left out of a larger set.
};

FoundImage read_image(const OmeDocument& document, Index index, const ScanOptions& options,
                      TileFiles& files) {
  TileName name{fs::path(document.path).filename(), document.path};
  if (document.images.size() > 1) name.series = static_cast<int>(index);
  const Slice slice = chosen_slice(options);
  const OmePosition* position = document.images[index].position(slice);
  // A lone image with no position may be an earlier mosaic, which is no part of the scan.
  if (position == nullptr && !name.series) return {to_string(name)};
  if (position == nullptr) return {.name = to_string(name), .files = files.files_of(document, index)};

  ListedTile entry{.name = name, .stack = files.stack(document, index, slice)};
  // The file with the pixels is the better name, provided that it leads back to the metadata.
  if (const std::string& path = entry.stack->pages[0].path; !files.uuid(path).empty()) {
    entry.name = {fs::path(path).filename(), path, name.series};
  }
  const std::string unstated = options.stage_unit.empty() ? "um" : options.stage_unit;
  entry.stage = {*to_length(position->x, position->x_unit.empty() ? unstated : position->x_unit),
                 *to_length(position->y, position->y_unit.empty() ? unstated : position->y_unit)};
  return {to_string(name), entry,
          options.stage_unit.empty() && (position->x_unit.empty() || position->y_unit.empty())};
}

std::vector<FoundImage> read_document(const OmeDocument& document, const ScanOptions& options,
                                      TileFiles& files) {
  std::vector<FoundImage> found(document.images.size());
  for_each_file(std::ssize(found), [&](Index k) { found[k] = read_image(document, k, options, files); });
  return found;
}

/// Returns the images that begin in this file, so that each is found once however many files describe it.
std::vector<FoundImage> read_own_images(const std::string& path, const ScanOptions& options,
                                        TileFiles& files) {
  const FileDescription file = files.describe(path);
  if (!file.ome) return {{fs::path(path).filename()}};
  std::vector<FoundImage> found;
  for (const Index k : images_in(file)) {
    FoundImage image = read_image(*file.ome, k, options, files);
    if (!image.entry || image.entry->stack->pages[0].path == path) found.push_back(std::move(image));
  }
  return found;
}

std::vector<FoundImage> read_folder(const std::string& folder, const ScanOptions& options, TileFiles& files) {
  std::vector<std::string> paths = list_ome_candidates(folder);
  std::vector<FoundImage> found;
  std::set<std::string> done;
  // Companions, or else the first file, often describe all the others, whose XML then need not be parsed.
  for (std::size_t k = 0; k < paths.size() && (k == 0 || is_companion(paths[k])); ++k) {
    const FileDescription file = files.describe(paths[k]);
    if (!file.ome) continue;
    done.insert(paths[k]);
    for (FoundImage& image : read_document(*file.ome, options, files)) {
      if (image.entry) {
        for (const PageAddress& page : image.entry->stack->pages) done.insert(page.path);
      }
      found.push_back(std::move(image));
    }
  }
  std::erase_if(paths, [&](const std::string& path) { return done.contains(path); });
  std::vector<std::vector<FoundImage>> rest(paths.size());
  for_each_file(std::ssize(paths), [&](Index k) { rest[k] = read_own_images(paths[k], options, files); });
  for (std::vector<FoundImage>& images : rest) std::ranges::move(images, std::back_inserter(found));
  return found;
}

/// Bio-Formats gives some scans one position in micrometres and the rest in pixels, with no unit. The two
/// kinds share no origin, so no guess at the unit would put them together.
void require_alike_units(const std::vector<FoundImage>& found) {
  const auto assumed = std::ranges::find_if(found, &FoundImage::unit_assumed);
  const auto stated =
      std::ranges::find_if(found, [](const FoundImage& image) { return image.entry && !image.unit_assumed; });
  if (assumed == found.end() || stated == found.end()) return;
  throw InputError(
      fmt::format("{}: its stage position has a unit, but that of {} has none, so they cannot be compared; "
                  "list the tiles in a CSV, or "
                  "give `stage-unit` if they do share an origin",
                  to_string(stated->entry->name), to_string(assumed->entry->name)));
}

}  // namespace

Listing list_ome(const std::string& layout, const ScanOptions& options, TileFiles& files) {
  Listing listing{"OME-TIFF"};
  std::vector<FoundImage> found;
  if (std::error_code absent; fs::is_directory(layout, absent)) {
    found = read_folder(layout, options, files);
  } else if (const FileDescription file = files.describe(layout); file.ome) {
    found = read_document(*file.ome, options, files);
    listing.files = {layout};
    if (found.size() == 1) {
      listing.warnings.push_back(layout +
                                 " describes one image; if each tile has its own file, give their folder");
    }
  } else {
    if (!file.uuid.empty()) throw InputError(layout + ": the file that holds its OME-XML is missing");
    throw InputError(layout + ": is an image with no OME-XML, not a layout; " + kLayoutHint);
  }

  require_alike_units(found);
  std::vector<std::string> left_out;
  for (FoundImage& image : found) {
    if (image.entry) {
      listing.entries.push_back(std::move(*image.entry));
    } else {
      left_out.push_back(image.name);
      std::ranges::move(image.files, std::back_inserter(listing.other_files));
    }
  }
  if (listing.entries.empty()) {
    throw InputError(layout +
                     ": holds no OME-TIFF image with a stage position; give a CSV or a file pattern");
  }
  if (!left_out.empty()) {
    listing.warnings.push_back(
        fmt::format("{} of the images had no stage position and were left out, such as {}", left_out.size(),
                    left_out.front()));
  }
  if (std::ranges::any_of(found, &FoundImage::unit_assumed)) {
    listing.warnings.emplace_back(
        "the stage positions state no unit, so micrometres are assumed; see `stage-unit`");
  }
  return listing;
}

Index count_ome_times(const std::string& layout, TileFiles& files) {
  std::error_code absent;
  for (const std::string& path :
       fs::is_directory(layout, absent) ? list_ome_candidates(layout) : std::vector{layout}) {
    const FileDescription file = files.describe(path);
    if (!file.ome) continue;
    for (const OmeImage& image : file.ome->images) {
      if (!image.positions.empty()) return image.times;
    }
  }
  return 1;
}

}  // namespace subpix::io
