#include "io/scan/tiff_file.h"

#include <fmt/format.h>
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdarg>
#include <cstring>
#include <numeric>

#include "io/formats/tiff_description.h"
#include "io/gdal_support.h"
#include "io/scan/display_table.h"
#include "io/scan/length_units.h"
#include "io/text_file.h"

namespace subpix::io {
namespace {

/// Keeps the latest message in `text`, a string.
int record_message(TIFF* /*tiff*/, void* text, const char* /*module*/, const char* format,
                   va_list arguments) {
  std::array<char, 256> message;
  std::vsnprintf(message.data(), message.size(), format, arguments);
  std::ranges::replace(*static_cast<std::string*>(text) = message.data(), '\n', ' ');
  return 1;
}

struct TiffMessages {
  std::string error;
  std::string lost_tag;  ///< libtiff only warns of a tag that the end of the file has cut off.
};

using Tiff = std::unique_ptr<TIFF, void (*)(TIFF*)>;

Tiff open_tiff(const std::string& path, TiffMessages& messages) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), record_message, &messages.error);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options.get(),
      [](TIFF* tiff, void* text, const char* module, const char* format, va_list arguments) {
        return std::strstr(format, "IO error") != nullptr
                   ? record_message(tiff, text, module, format, arguments)
                   : 1;
      },
      &messages.lost_tag);
  // "c" keeps a single strip whole, and "m" maps nothing.
  return {TIFFOpenExt(path.c_str(), "rcm", options.get()), TIFFClose};
}

template <class T>
T tag(TIFF* tiff, std::uint32_t number) {
  T value{};
  TIFFGetFieldDefaulted(tiff, number, &value);
  return value;
}

GDALDataType common_type(TIFF* tiff) {
  const int bits = tag<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE);
  const int format = tag<std::uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT);
  if (format == SAMPLEFORMAT_UINT && bits == 8) return GDT_Byte;
  if (format == SAMPLEFORMAT_UINT && bits == 16) return GDT_UInt16;
  if (format == SAMPLEFORMAT_INT && bits == 16) return GDT_Int16;
  if (format == SAMPLEFORMAT_UINT && bits == 32) return GDT_UInt32;
  if (format == SAMPLEFORMAT_INT && bits == 32) return GDT_Int32;
  if (format == SAMPLEFORMAT_IEEEFP && bits == 32) return GDT_Float32;
  if (format == SAMPLEFORMAT_IEEEFP && bits == 64) return GDT_Float64;
  return GDT_Unknown;
}

bool has_tag(TIFF* tiff, std::uint32_t number) {
  for (int k = 0; k < TIFFGetTagListCount(tiff); ++k) {
    if (TIFFGetTagListEntry(tiff, k) == number) return true;
  }
  return false;
}

/// Returns the values of a tag that libtiff has no name for, or none if it is absent or of another type.
template <class T>
std::span<const T> private_tag(TIFF* tiff, std::uint32_t number) {
  const TIFFField* field = TIFFFindField(tiff, number, TIFF_ANY);
  if (field == nullptr || TIFFFieldSetGetCountSize(field) != sizeof(std::uint32_t) ||
      TIFFFieldSetGetSize(field) != sizeof(T))
    return {};
  std::uint32_t count = 0;
  const T* values = nullptr;
  return TIFFGetField(tiff, number, &count, &values) != 0 ? std::span(values, count) : std::span<const T>{};
}

/// Whether GDAL's metadata says anything of a band. Opening a tile with GDAL costs far more than this pass
/// does.
bool describes_bands(TIFF* tiff) {
  if (!has_tag(tiff, TIFFTAG_GDAL_METADATA)) return false;
  // libtiff gives the tag as plain text once GDAL has taught it the tag's name, and with a count before that.
  const std::span<const char> counted = private_tag<char>(tiff, TIFFTAG_GDAL_METADATA);
  std::string_view text(counted.data(), counted.size());
  if (TIFFFieldPassCount(TIFFFindField(tiff, TIFFTAG_GDAL_METADATA, TIFF_ANY)) == 0) {
    if (const char* plain = tag<char*>(tiff, TIFFTAG_GDAL_METADATA)) text = plain;
  }
  return text.empty() || text.find("sample") != std::string_view::npos;
}

/// Returns the number of the alpha band, from 1, or 0 if there is none.
int alpha_band(TIFF* tiff, int samples) {
  std::uint16_t extras = 0;
  std::uint16_t* kinds = nullptr;
  TIFFGetFieldDefaulted(tiff, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  for (int k = std::max(samples - extras, 1); k < samples; ++k) {
    if (kinds[k - (samples - extras)] != EXTRASAMPLE_UNSPECIFIED) return k + 1;
  }
  return 0;
}

/// Returns nothing if the resolution is one that writers put by default, whatever the pixels' size.
std::optional<PixelSize> stated_pixel_size(TIFF* tiff) {
  constexpr double kDefaultsPerInch[] = {72, 96, 100, 120, 144, 150, 180, 200, 240, 300, 350};
  // libtiff drops a unit that it does not know, so its default of inches cannot be trusted.
  std::uint16_t unit = RESUNIT_NONE;
  TIFFGetField(tiff, TIFFTAG_RESOLUTIONUNIT, &unit);
  const double down = tag<float>(tiff, TIFFTAG_YRESOLUTION);
  const double across = tag<float>(tiff, TIFFTAG_XRESOLUTION);
  if ((unit != RESUNIT_INCH && unit != RESUNIT_CENTIMETER) || down <= 0 || across <= 0 ||
      !std::isfinite(down + across) || across == 1)
    return std::nullopt;
  const double length = unit == RESUNIT_INCH ? kInch : 1e4;
  // In centimetres, writers round a default to as few as two digits.
  const auto is_near = [&](double dots) {
    const double own = dots * length / kInch;
    return unit == RESUNIT_INCH ? std::abs(across - own) < 0.05
                                : across > std::floor(own) - 0.05 && across < own + 0.5;
  };
  if (std::ranges::any_of(kDefaultsPerInch, is_near)) return std::nullopt;
  return PixelSize{length / down, length / across};
}

/// Returns nothing if some strip or tile is short or was never written.
std::optional<FileLayout> uncompressed_layout(TIFF* tiff, const std::string& path, const Page& page) {
  const bool tiled = TIFFIsTiled(tiff) != 0;
  const Index rows = tag<std::uint32_t>(tiff, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP);
  const Index cols = tiled ? tag<std::uint32_t>(tiff, TIFFTAG_TILEWIDTH) : page.size.cols;
  const Index bytes = GDALGetDataTypeSizeBytes(page.stored);
  FileLayout layout{path,
                    page.stored,
                    TIFFIsBigEndian(tiff) != 0 ? ByteOrder::big : ByteOrder::little,
                    {rows, cols * page.samples},
                    {},
                    bytes,
                    cols * page.samples * bytes};
  const Index count = tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
  bool one_run = !tiled;
  for (Index k = 0; k < count; ++k) {
    const auto start = static_cast<Index>(TIFFGetStrileOffset(tiff, k));
    const Index held = static_cast<Index>(TIFFGetStrileByteCount(tiff, k)) / layout.row_bytes;
    if (start == 0 || held < (tiled ? rows : std::min(rows, page.size.rows - k * rows))) return std::nullopt;
    one_run = one_run && (k == 0 || start == layout.block_starts.back() + rows * layout.row_bytes);
    layout.block_starts.push_back(start);
  }
  if (one_run) {
    layout.block.rows = page.size.rows;
    layout.block_starts = std::vector{layout.block_starts.front()};
  }
  return layout;
}

void require_all_blocks(TIFF* tiff, const std::string& path, toff_t file_bytes) {
  const std::uint32_t count = TIFFIsTiled(tiff) != 0 ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
  for (std::uint32_t k = count; k-- > 0;) {
    const toff_t start = TIFFGetStrileOffset(tiff, k);
    const toff_t bytes = TIFFGetStrileByteCount(tiff, k);
    if (start <= file_bytes && bytes <= file_bytes - start) continue;
    throw InputError(
        fmt::format("{}: truncated: the file has {} bytes of {}", path, file_bytes, start + bytes));
  }
}

TiffPage read_page(TIFF* tiff, const std::string& path, bool first) {
  TiffPage result{
      {first ? path : fmt::format("GTIFF_DIR:off:{}:{}", TIFFCurrentDirOffset(tiff), path), true}};
  Page& page = result.page;
  page.size = {tag<std::uint32_t>(tiff, TIFFTAG_IMAGELENGTH), tag<std::uint32_t>(tiff, TIFFTAG_IMAGEWIDTH)};
  result.auxiliary =
      (tag<std::uint32_t>(tiff, TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0;
  std::uint16_t photometric = PHOTOMETRIC_MINISBLACK;  // This default serves writers that leave the tag out.
  TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &photometric);
  result.has_palette = photometric == PHOTOMETRIC_PALETTE;
  result.has_gdal_tags = has_tag(tiff, TIFFTAG_GDAL_NODATA) || describes_bands(tiff);
  page.orientation = to_orientation(tag<std::uint16_t>(tiff, TIFFTAG_ORIENTATION));
  page.pixel_size = stated_pixel_size(tiff);
  result.min_is_white = photometric == PHOTOMETRIC_MINISWHITE;
  const int bits = tag<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE);
  if (tag<std::uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_UINT && bits <= 32)
    result.greatest = std::ldexp(1, bits) - 1;
  page.stored = common_type(tiff);
  if (page.stored == GDT_Unknown || photometric > PHOTOMETRIC_PALETTE) return result;

  result.described = true;
  page.type = *sample_type(page.stored);
  page.samples = tag<std::uint16_t>(tiff, TIFFTAG_SAMPLESPERPIXEL);
  page.bands.resize(page.samples);
  std::iota(page.bands.begin(), page.bands.end(), 1);
  if (tiff_alpha_may_be_mask(page.type)) page.alpha = alpha_band(tiff, page.samples);
  page.rgb = photometric == PHOTOMETRIC_RGB && page.samples == (page.alpha == 4 ? 4 : 3);
  if (tag<std::uint16_t>(tiff, TIFFTAG_COMPRESSION) == COMPRESSION_NONE &&
      tag<std::uint16_t>(tiff, TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB &&
      (page.samples == 1 || tag<std::uint16_t>(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG)) {
    page.layout = uncompressed_layout(tiff, path, page);
  }
  return result;
}

/// Gives a page to each plane that follows the only directory's.
void add_undescribed_planes(TiffFile& tiff, const std::string& path, Index file_bytes) {
  // Unlike a raster, a tile is refused if its count of images is not a whole number.
  if (is_imagej(tiff.description)) imagej_count(tiff.description, "images", path);
  const Page& first = tiff.pages[0].page;
  const double samples =
      static_cast<double>(first.size.rows) * static_cast<double>(first.size.cols) * first.samples;
  const Index planes = std::llround(std::clamp(described_planes(tiff.description, samples), 1.0, 1e18));
  if (planes == 1) return;
  TiffPage next = tiff.pages[0];
  std::optional<FileLayout>& layout = next.page.layout;
  // Other programs copy the description along with a single plane, which they may compress or cut into tiles.
  if (!layout || layout->block.cols != next.page.size.cols ||
      file_bytes < layout->block_starts[0] + 2 * next.page.size.rows * layout->row_bytes)
    return;
  if (layout->block_starts.size() != 1 || layout->block.rows != next.page.size.rows) {
    throw InputError(
        fmt::format("{}: has one directory for {} planes, but its samples are not stored plainly in one run",
                    path, planes));
  }
  const Index plane_bytes = layout->block.rows * layout->row_bytes;
  if (const Index held = (file_bytes - layout->block_starts[0]) / plane_bytes; held < planes)
    throw InputError(fmt::format("{}: truncated: the file holds {} of its {} planes", path, held, planes));
  kOmeAxisLimit.check(planes, path);
  for (Index plane = 1; plane < planes; ++plane) {
    layout->block_starts[0] += plane_bytes;
    tiff.pages.push_back(next);
  }
}

}  // namespace

std::optional<TiffFile> read_tiff(const std::string& path) {
  if (!has_tiff_signature(read_bytes(path, 4))) return std::nullopt;

  TiffMessages messages;
  const auto require = [&](bool read) {
    if (read && messages.lost_tag.empty()) return;
    const std::string& cause = read ? messages.lost_tag : messages.error;
    throw InputError(path + ": truncated or damaged" + (cause.empty() ? "" : ": " + cause));
  };
  const Tiff tiff = open_tiff(path, messages);
  require(tiff != nullptr);
  TiffFile result;
  if (const char* description = tag<char*>(tiff.get(), TIFFTAG_IMAGEDESCRIPTION))
    result.description = description;
  result.pixels_down = tag<float>(tiff.get(), TIFFTAG_YRESOLUTION);
  result.pixels_across = tag<float>(tiff.get(), TIFFTAG_XRESOLUTION);
  result.imagej_tints = imagej_tints(private_tag<std::uint8_t>(tiff.get(), kImageJMetadata),
                                     private_tag<std::uint32_t>(tiff.get(), kImageJMetadataSizes));
  const toff_t file_bytes = TIFFGetSizeProc(tiff.get())(TIFFClientdata(tiff.get()));
  while (true) {
    require_all_blocks(tiff.get(), path, file_bytes);
    result.pages.push_back(read_page(tiff.get(), path, result.pages.empty()));
    if (TIFFLastDirectory(tiff.get()) != 0) break;
    require(TIFFReadDirectory(tiff.get()) != 0);
  }
  if (result.pages.size() == 1) add_undescribed_planes(result, path, static_cast<Index>(file_bytes));
  return result;
}

}  // namespace subpix::io
