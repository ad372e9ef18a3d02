#include "subpix/io/mosaic_file.h"

#include <fmt/format.h>

#include <cmath>

#include "io/mosaic/staged_mosaic.h"
#include "io/staging/output_names.h"
#include "io/text_file.h"
#include "subpix/error.h"

namespace subpix::io {
namespace {

StagedFile::Kind kind_of(const std::string& path) {
  const std::string lower = lower_case(path);
  if (without_slash(lower).ends_with(".zarr")) return StagedFile::Kind::zarr;
  if (lower.ends_with(".tif") || lower.ends_with(".tiff")) return StagedFile::Kind::file;
  throw InputError(path + ": a mosaic's name must end in .ome.tif, .tif, .ome.zarr or .zarr");
}

}  // namespace

std::string_view to_string(Compression compression) {
  return compression == Compression::deflate ? "deflate" : "none";
}

void MosaicHeader::check(Index channels) const {
  if (const Index names = std::ssize(channel_names); names != 0 && names != channels)
    throw OptionError("channel-names", fmt::format("there are {}, but the tiles need {}", names, channels));
  if (const Index described = std::ssize(channel_metadata); described != 0 && described != channels)
    throw InputError(
        fmt::format("there is metadata for {} channels, but the mosaic has {}", described, channels));
  if (rgb && channels != 3) throw InputError(fmt::format("an RGB mosaic has 3 channels, not {}", channels));
}

std::unique_ptr<MosaicWriter> create_mosaic(const Output& output, const MosaicHeader& header,
                                            bool overwrite) {
  const Offset pixel = header.pixel_size.value_or(Offset{1, 1});
  for (const double length : {pixel.down, pixel.across}) {
    if (!std::isfinite(length) || length <= 0)
      throw OptionError("pixel-size", fmt::format("{} is not a length above 0", length));
  }
  Output bare = output;
  bare.name = without_slash(output.name);
  return kind_of(output.name) == StagedFile::Kind::zarr ? create_ome_zarr(bare, header, overwrite)
                                                        : create_ome_tiff(bare, header, overwrite);
}

void check_mosaic_name(const std::string& path, bool overwrite) {
  StagedFile::require_replaceable(without_slash(path), overwrite, kind_of(path));
}

}  // namespace subpix::io
