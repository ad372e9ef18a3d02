// The files that hold a scan's tiles: which of their pages make up each tile.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "io/scan/layouts/listing.h"
#include "io/scan/ome_xml.h"
#include "io/scan/tiff_file.h"
#include "subpix/geometry.h"

namespace subpix::io {

/// What one file says of its pages.
struct FileDescription {
  std::string path;
  std::string uuid{};
  /// The file's own OME-XML, or that of the file which it refers to.
  std::shared_ptr<const OmeDocument> ome{};
  Stack plain{};  ///< If there is no OME-XML, this holds every page, channels first, then depths.
};

/// Reads each file's header once, and keeps none open. Threads may share it. Its calls throw InputError.
class TileFiles {
 public:
  /// Describes a tile's file or a companion. Large descriptions are not kept, so call it once for each file.
  [[nodiscard]] FileDescription describe(const std::string& path);

  [[nodiscard]] Stack stack(const FileDescription& file, std::optional<int> series, Slice slice);
  [[nodiscard]] Stack stack(const OmeDocument& document, Index index, Slice slice);

  /// Returns the files that hold any of an image's planes, and exist.
  [[nodiscard]] std::vector<std::string> files_of(const OmeDocument& document, Index index);

  /// Returns no pages if the file is no TIFF.
  [[nodiscard]] const std::vector<TiffPage>& pages(const std::string& path) { return header(path).pages; }
  /// Returns an empty string unless the file is an OME-TIFF.
  [[nodiscard]] const std::string& uuid(const std::string& path) { return header(path).uuid; }

 private:
  struct Header {
    std::vector<TiffPage> pages;
    std::string uuid;
  };

  /// Values that are each made once, by the first thread to ask.
  template <class T>
  class OncePerKey {
   public:
    template <class Make>
    const T& get(const std::string& key, Make make) {
      std::unique_lock lock(mutex_);
      LockedValue& locked = values_[key];
      lock.unlock();
      const std::scoped_lock making(locked.mutex);
      if (!locked.value) locked.value = make();
      return *locked.value;
    }

   private:
    struct LockedValue {
      std::mutex mutex;
      std::optional<T> value;
    };
    std::mutex mutex_;
    std::map<std::string, LockedValue> values_;
  };

  const Header& header(const std::string& path);
  std::string locate(const OmeDocument& document, const PlaneRun& run);
  std::optional<std::string> find_by_uuid(const OmeDocument& document, const PlaneRun& run);

  OncePerKey<Header> headers_;
  OncePerKey<std::shared_ptr<const OmeDocument>> metadata_files_;
  /// For each folder, this gives the file that has each UUID.
  OncePerKey<std::map<std::string, std::string>> paths_by_uuid_;
};

/// Returns the images of the file's OME-XML that have planes in the file.
[[nodiscard]] std::vector<Index> images_in(const FileDescription& file);

/// Returns the slice that the options choose.
[[nodiscard]] inline Slice chosen_slice(const ScanOptions& options) {
  return {options.z.value_or(1) - Index{1}, options.time.value_or(1) - Index{1}};
}

/// Whether the file's name is that of an OME companion, which holds only XML.
[[nodiscard]] bool is_companion(const std::string& path);
/// Lists a folder's companions and then its TIFFs, each in order of name.
[[nodiscard]] std::vector<std::string> list_ome_candidates(const std::string& folder);

/// Calls `work(k)` for each k below `count`, in the caller's arena. Of several failures it throws that of the
/// least k, so that every run names the same file.
void for_each_file(Index count, const std::function<void(Index)>& work);

}  // namespace subpix::io
