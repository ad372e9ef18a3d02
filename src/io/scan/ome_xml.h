// What OME-XML says of images: their planes, the pages that hold them, and where the stage stood.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "subpix/io/scan_files.h"

namespace subpix::io {

/// A depth and a time point, from 0.
struct Slice {
  Index z = 0;
  Index t = 0;

  friend bool operator==(const Slice&, const Slice&) = default;
};

/// A TiffData element: planes that follow each other in one file.
struct PlaneRun {
  Index first_plane = 0;  ///< Planes are counted in the image's dimension order.
  Index count = 0;
  Index first_page = 0;
  std::string file{};  ///< The name and the UUID are both empty for the file that holds the XML.
  std::string uuid{};
};

struct OmePosition {
  Slice slice;
  double x = 0;
  double y = 0;
  std::string x_unit;  ///< A unit is empty if none is stated.
  std::string y_unit;
};

struct OmeImage {
  Index depths = 1;
  Index times = 1;
  Index pages = 1;     ///< The pages of one slice. A page may hold several channels, as RGB does.
  Index z_stride = 0;  ///< The strides are in planes.
  Index t_stride = 0;
  Index page_stride = 0;
  std::vector<std::string> channels;
  std::vector<ChannelMetadata> metadata;  ///< There is an entry for each of `channels`.
  std::optional<PixelSize> pixel_size;
  std::vector<PlaneRun> runs;
  std::vector<OmePosition> positions;

  /// Returns a run of the one plane that is this page of the slice, or nothing if no file holds it.
  [[nodiscard]] std::optional<PlaneRun> find(Slice slice, Index page) const;
  /// Returns the slice's own position, or else the first, or null if there is none.
  [[nodiscard]] const OmePosition* position(Slice slice) const;
};

struct OmeDocument {
  std::string path;
  std::string uuid{};
  std::string metadata_file{};  ///< The file that describes this one's pages, if another does.
  std::vector<OmeImage> images{};
  /// The images that have a run in the file of each name or UUID.
  std::map<std::string, std::vector<Index>> images_by_file{};
};

/// Finds the UUID of the file that holds `xml` without parsing it all. Returns an empty string if it has
/// none.
[[nodiscard]] std::string ome_uuid(std::string_view xml);

/// Returns nothing if the text is not OME-XML. Throws InputError, naming `path`, if it is but makes no sense.
[[nodiscard]] std::optional<OmeDocument> parse_ome(std::string_view xml, const std::string& path,
                                                   bool in_tiff);

}  // namespace subpix::io
