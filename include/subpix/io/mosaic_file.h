// Writes mosaics as OME-TIFF and OME-Zarr, and opens their shading profiles. Link subpix::io.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "subpix/io/channel.h"
#include "subpix/io/input.h"
#include "subpix/io/output.h"
#include "subpix/mosaic.h"

namespace subpix::io {

enum class Compression : std::uint8_t { deflate, none };

/// Returns the enumerator's name.
[[nodiscard]] std::string_view to_string(Compression compression);

struct MosaicHeader {
  /// Throws InputError unless the header describes this many channels. A writer also checks, once it is
  /// begun.
  void check(Index channels) const;

  /// There is a name for each channel, or none at all. A name may be empty. Bytes that are not UTF-8 text are
  /// replaced.
  std::vector<std::string> channel_names{};
  /// The channels are red, green and blue.
  bool rgb = false;
  /// Micrometres from one pixel to the next.
  std::optional<Offset> pixel_size{};
  Compression compression = Compression::deflate;
  /// There is an entry for each channel, or none at all.
  std::vector<ChannelMetadata> channel_metadata{};
};

/// A sink for one mosaic, which takes its name only in commit(). Without that call, nothing is left behind
/// and an earlier output is untouched.
class MosaicWriter : public MosaicSink {
 public:
  /// Throws Error unless the mosaic is complete.
  virtual void commit() = 0;
};

/// Creates a pyramidal OME-TIFF if the name ends in .tif or .tiff, and an OME-Zarr folder if it ends in
/// .zarr. Throws InputError if it ends otherwise, cannot be created, or exists and `overwrite` is false. A
/// folder that is not a Zarr is never replaced.
[[nodiscard]] std::unique_ptr<MosaicWriter> create_mosaic(const Output& output, const MosaicHeader& header,
                                                          bool overwrite);

/// Throws as create_mosaic() would for this name, and creates nothing.
void check_mosaic_name(const std::string& path, bool overwrite);

struct ProfileFile {
  Profiles profiles{};               ///< Every channel of every plane, in order.
  std::vector<std::string> files{};  ///< Every file that is read.
  std::vector<std::string> warnings{};
  bool turned = false;  ///< The file's orientation tag was applied.
};

/// Reads a flat or a dark as a tile would be read, except that a no-data value of 0 is ignored. Throws
/// InputError.
[[nodiscard]] ProfileFile open_profiles(const Input& input);

}  // namespace subpix::io
