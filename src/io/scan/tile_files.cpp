#include "io/scan/tile_files.h"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <filesystem>
#include <mutex>
#include <set>

#include "io/formats/tiff_description.h"
#include "io/paths.h"
#include "io/text_file.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;

std::string beside(const std::string& path, const std::string& name) {
  return fs::path(path).parent_path() / name;
}

std::shared_ptr<const OmeDocument> shared(std::optional<OmeDocument> document) {
  return document ? std::make_shared<OmeDocument>(std::move(*document)) : nullptr;
}

std::shared_ptr<const OmeDocument> read_metadata_file(const std::string& path) {
  const std::optional<TiffFile> tiff = read_tiff(path);
  auto document =
      shared(parse_ome(tiff ? tiff->description : read_text(path, kOmeSizeLimit), path, tiff.has_value()));
  if (!document) throw InputError(path + ": holds no OME-XML");
  return document;
}

Stack imagej_stack(const std::string& path, const TiffFile& tiff) {
  const auto count = [&](const char* key) { return imagej_count(tiff.description, key, path); };
  Stack stack{.depths = count("slices"), .times = count("frames"), .ignore_palette = true};
  // A page of RGB is sometimes counted as three channels.
  const Index channels =
      tiff.pages[0].page.rgb && count("images") == stack.depths * stack.times ? 1 : count("channels");
  if (stack.depths * stack.times > std::ssize(tiff.pages) / channels) {
    throw InputError(fmt::format("{}: has {} pages, too few for its {} channels, {} slices and {} frames",
                                 path, tiff.pages.size(), channels, stack.depths, stack.times));
  }
  const Index used = channels * stack.depths * stack.times;
  for (Index k = 0; k < (used == 1 ? std::ssize(tiff.pages) : used); ++k) stack.pages.push_back({path, k});
  for (const auto& tint : tiff.imagej_tints) stack.metadata.push_back({.colour = tint});
  stack.pixel_size = imagej_pixel_size(tiff.description, tiff.pixels_down, tiff.pixels_across);
  return stack;
}

/// The pages of the full size are channels; the rest are thumbnails and the like.
Stack plain_stack(const std::string& path, const TiffFile& tiff) {
  if (is_imagej(tiff.description)) return imagej_stack(path, tiff);
  const bool all_auxiliary = std::ranges::all_of(tiff.pages, &TiffPage::auxiliary);
  Stack stack;
  for (Index k = 0; k < std::ssize(tiff.pages); ++k) {
    if (tiff.pages[k].auxiliary && !all_auxiliary) continue;
    if (stack.pages.empty() || tiff.pages[k].page.size == tiff.pages[stack.pages[0].index].page.size) {
      stack.pages.push_back({path, k});
    }
  }
  return stack;
}

void require_slice(const std::string& name, const Stack& stack, Slice slice) {
  if (slice.z < 0 || slice.z >= stack.depths) {
    throw OptionError(
        "z", fmt::format("{} has no plane {}; its planes are 1 to {}", name, slice.z + 1, stack.depths));
  }
  if (slice.t < 0 || slice.t >= stack.times) {
    throw OptionError("time", fmt::format("{} has no time point {}; its time points are 1 to {}", name,
                                          slice.t + 1, stack.times));
  }
}

bool agree(const std::string& uuid, const std::string& other) {
  return uuid.empty() || other.empty() || uuid == other;
}

}  // namespace

bool is_companion(const std::string& path) {
  const std::string name = lower_case(path);
  return name.ends_with(".ome") || name.ends_with(".ome.xml");
}

std::vector<std::string> list_ome_candidates(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (const fs::directory_entry& item : fs::directory_iterator(folder.empty() ? "." : folder, error)) {
    const fs::path name = item.path().filename();
    const std::string type = lower_case(name.extension().native());
    const bool tiff = type == ".tif" || type == ".tiff" || type == ".tf2" || type == ".tf8" || type == ".btf";
    // macOS leaves a hidden twin beside each file on a foreign disk.
    if ((tiff || is_companion(name)) && !name.native().starts_with('.')) paths.push_back(folder / name);
  }
  if (error) throw InputError(fmt::format("{}: cannot be listed: {}", folder, error.message()));
  std::ranges::sort(paths);
  std::stable_partition(paths.begin(), paths.end(), is_companion);
  return paths;
}

std::vector<Index> images_in(const FileDescription& file) {
  const std::string name = fs::path(file.path).filename();
  const bool holds_xml = file.path == file.ome->path;
  std::vector<Index> named;
  std::vector<Index> renamed;
  std::set<Index> candidates;
  const auto consider = [&](const std::string& key) {
    const auto found = file.ome->images_by_file.find(key);
    if (found != file.ome->images_by_file.end())
      candidates.insert(found->second.begin(), found->second.end());
  };
  consider(name);
  if (holds_xml) consider("");
  if (!file.uuid.empty()) consider(file.uuid);
  for (const Index k : candidates) {
    const auto any_run = [&](auto test) { return std::ranges::any_of(file.ome->images[k].runs, test); };
    if (any_run([&](const PlaneRun& run) {
          return run.file.empty() && run.uuid.empty() ? holds_xml
                                                      : run.file == name && agree(run.uuid, file.uuid);
        })) {
      named.push_back(k);
    } else if (any_run([&](const PlaneRun& run) { return !run.uuid.empty() && run.uuid == file.uuid; })) {
      renamed.push_back(k);
    }
  }
  return named.empty() ? renamed : named;
}

const TileFiles::Header& TileFiles::header(const std::string& path) {
  return headers_.get(path, [&] {
    std::optional<TiffFile> tiff = read_tiff(path);
    return tiff ? Header{std::move(tiff->pages), ome_uuid(tiff->description)} : Header{};
  });
}

FileDescription TileFiles::describe(const std::string& path) {
  const auto metadata = [this](const std::string& file) {
    return metadata_files_.get(file, [&] { return read_metadata_file(file); });
  };
  if (is_companion(path)) return {.path = path, .ome = metadata(path)};

  FileDescription file{path};
  std::optional<TiffFile> tiff = read_tiff(path);
  if (!tiff) {
    file.plain.pages = {{path, 0}};
    headers_.get(path, [] { return Header{}; });
    return file;
  }
  file.ome = shared(parse_ome(tiff->description, path, true));
  if (file.ome) file.uuid = file.ome->uuid;
  if (file.ome && file.ome->images.empty()) {
    const std::string other = beside(path, file.ome->metadata_file);
    file.ome = !file.ome->metadata_file.empty() && is_present(other) ? metadata(other) : nullptr;
  }
  if (!file.ome) file.plain = plain_stack(path, *tiff);
  headers_.get(path, [&] { return Header{std::move(tiff->pages), file.uuid}; });
  return file;
}

Stack TileFiles::stack(const FileDescription& file, std::optional<int> series, Slice slice) {
  const Index count = file.ome ? std::ssize(file.ome->images) : 1;
  if (series && (*series < 0 || *series >= count)) {
    throw InputError(
        fmt::format("{}: has no series {}; it holds {}, counted from 0", file.path, *series, count));
  }
  if (!file.ome) {
    Stack stack = file.plain;
    require_slice(file.path, stack, slice);
    const Index channels = std::ssize(stack.pages) / (stack.depths * stack.times);
    const auto first = file.plain.pages.begin() + (slice.t * stack.depths + slice.z) * channels;
    stack.pages.assign(first, first + channels);
    return stack;
  }
  if (series || count == 1) return stack(*file.ome, series.value_or(0), slice);
  const std::vector<Index> own = images_in(file);
  if (own.size() != 1) {
    throw InputError(fmt::format("{}: describes {} images; name one by its series", file.path, count));
  }
  return stack(*file.ome, own[0], slice);
}

Stack TileFiles::stack(const OmeDocument& document, Index index, Slice slice) {
  const OmeImage& image = document.images[index];
  const std::string name = fmt::format("{} (series {})", document.path, index);
  Stack stack{{},   image.channels, image.pixel_size,          image.depths,  image.times,
              true, document.path,  files_of(document, index), image.metadata};
  require_slice(name, stack, slice);
  Index samples = 0;  // Counted too, for a writer that leaves out SamplesPerPixel.
  for (Index page = 0; page < image.pages; ++page) {
    if (page == 1 && samples == image.pages) break;
    const std::optional<PlaneRun> run = image.find(slice, page);
    if (!run) throw InputError(fmt::format("{}: no TiffData holds its channel {}", name, page + 1));
    const std::string path = locate(document, *run);
    if (run->first_page >= std::ssize(pages(path))) {
      throw InputError(fmt::format("{}: truncated or no TIFF: {} needs page {}, but it has {}", path, name,
                                   run->first_page + 1, pages(path).size()));
    }
    samples = pages(path)[run->first_page].page.samples;
    stack.pages.push_back({path, run->first_page});
  }
  return stack;
}

std::vector<std::string> TileFiles::files_of(const OmeDocument& document, Index index) {
  std::set<std::string> paths;
  for (const PlaneRun& run : document.images[index].runs) {
    const std::string named =
        run.file.empty() && run.uuid.empty() ? document.path : beside(document.path, run.file);
    if (paths.contains(named) || is_local_file(named)) {
      paths.insert(named);
    } else if (const auto renamed = find_by_uuid(document, run)) {
      paths.insert(*renamed);
    }
  }
  return {paths.begin(), paths.end()};
}

/// A file goes by its name while that holds the right UUID, and is otherwise looked for by UUID.
std::string TileFiles::locate(const OmeDocument& document, const PlaneRun& run) {
  if (run.file.empty() && run.uuid.empty()) return document.path;
  std::string named = beside(document.path, run.file);
  const bool present = !run.file.empty() && is_present(named);
  if (present && agree(run.uuid, uuid(named))) return named;
  if (const auto renamed = find_by_uuid(document, run)) return *renamed;
  if (present) return named;
  throw InputError(
      fmt::format("{}: is missing, and {} needs it", run.file.empty() ? run.uuid : named, document.path));
}

std::optional<std::string> TileFiles::find_by_uuid(const OmeDocument& document, const PlaneRun& run) {
  const std::string folder = fs::path(document.path).parent_path();
  const auto& paths = paths_by_uuid_.get(folder, [&] {
    std::map<std::string, std::string> found;
    for (const std::string& path : list_ome_candidates(folder)) {
      try {
        if (!uuid(path).empty()) found.emplace(uuid(path), path);
      } catch (const InputError&) {
        continue;  // A damaged file that the scan may not need.
      }
    }
    return found;
  });
  const auto found = paths.find(run.uuid);
  return found != paths.end() ? std::optional(found->second) : std::nullopt;
}

void for_each_file(Index count, const std::function<void(Index)>& work) {
  std::mutex mutex;
  std::atomic<Index> failed = count;
  std::exception_ptr failure;
  tbb::parallel_for(Index{0}, count, [&](Index k) {
    try {
      if (k < failed) work(k);
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (k > failed) return;
      failed = k;
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace subpix::io
