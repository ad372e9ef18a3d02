#include "io/scan/tiff_file.h"

#include <fmt/format.h>
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdarg>
#include <cstring>

#include "io/scan/text_file.h"

namespace subpix::io {
namespace {

/// Keeps the latest message in `text`, a string.
int record(TIFF* /*tiff*/, void* text, const char* /*module*/, const char* format, va_list arguments) {
  std::array<char, 256> message;
  std::vsnprintf(message.data(), message.size(), format, arguments);
  std::ranges::replace(*static_cast<std::string*>(text) = message.data(), '\n', ' ');
  return 1;
}

struct Messages {
  std::string error;
  std::string lost_tag;  ///< libtiff only warns of a tag that the end of the file has cut off.
};

using Tiff = std::unique_ptr<TIFF, void (*)(TIFF*)>;

Tiff open_tiff(const std::string& path, Messages& messages) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), record, &messages.error);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options.get(),
      [](TIFF* tiff, void* text, const char* module, const char* format, va_list arguments) {
        return std::strstr(format, "IO error") != nullptr ? record(tiff, text, module, format, arguments) : 1;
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

std::optional<SampleType> common_type(TIFF* tiff) {
  const int bits = tag<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE);
  const int format = tag<std::uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT);
  if (format == SAMPLEFORMAT_UINT && bits == 8) return SampleType::uint8;
  if (format == SAMPLEFORMAT_UINT && bits == 16) return SampleType::uint16;
  if (format == SAMPLEFORMAT_INT && bits == 16) return SampleType::int16;
  if (format == SAMPLEFORMAT_IEEEFP && bits == 32) return SampleType::float32;
  if (format == SAMPLEFORMAT_IEEEFP && bits == 64) return SampleType::float64;
  return std::nullopt;
}

bool has_no_data_tag(TIFF* tiff) {
  for (int k = 0; k < TIFFGetTagListCount(tiff); ++k) {
    if (TIFFGetTagListEntry(tiff, k) == TIFFTAG_GDAL_NODATA) return true;
  }
  return false;
}

std::vector<int> channel_bands(TIFF* tiff, int samples, SampleType type) {
  std::uint16_t extras = 0;
  std::uint16_t* kinds = nullptr;
  TIFFGetFieldDefaulted(tiff, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  std::vector<int> bands;
  for (int k = 0; k < samples; ++k) {
    const int extra = k - (samples - extras);
    const bool alpha = k > 0 && extra >= 0 && kinds[extra] != EXTRASAMPLE_UNSPECIFIED;
    if (!alpha || tiff_alpha_is_channel(type)) bands.push_back(k + 1);
  }
  return bands;
}

/// Nothing if some strip or tile is short or was never written.
std::optional<FileLayout> uncompressed_layout(TIFF* tiff, const std::string& path, const Page& page) {
  const bool tiled = TIFFIsTiled(tiff) != 0;
  const Index rows = tag<std::uint32_t>(tiff, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP);
  const Index cols = tiled ? tag<std::uint32_t>(tiff, TIFFTAG_TILEWIDTH) : page.size.cols;
  const Index bytes = sample_bytes(page.type);
  FileLayout layout{path,
                    gdal_type(page.type),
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
  std::uint16_t photometric = PHOTOMETRIC_MINISBLACK;  // For writers that leave it out.
  TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &photometric);
  result.has_palette = photometric == PHOTOMETRIC_PALETTE;
  result.has_no_data = has_no_data_tag(tiff);
  result.min_is_white = photometric == PHOTOMETRIC_MINISWHITE;
  if (tag<std::uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_UINT)
    result.greatest = std::ldexp(1, tag<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE)) - 1;
  const std::optional<SampleType> type = common_type(tiff);
  if (!type || photometric > PHOTOMETRIC_PALETTE) return result;

  result.described = true;
  page.type = *type;
  page.samples = tag<std::uint16_t>(tiff, TIFFTAG_SAMPLESPERPIXEL);
  page.bands = channel_bands(tiff, page.samples, page.type);
  page.alpha_left_out = std::ssize(page.bands) < page.samples;
  page.rgb = photometric == PHOTOMETRIC_RGB && page.bands == std::vector{1, 2, 3};
  if (tag<std::uint16_t>(tiff, TIFFTAG_COMPRESSION) == COMPRESSION_NONE &&
      tag<std::uint16_t>(tiff, TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB &&
      (page.samples == 1 || tag<std::uint16_t>(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG)) {
    page.layout = uncompressed_layout(tiff, path, page);
  }
  return result;
}

}  // namespace

bool has_tiff_signature(std::string_view bytes) {
  using namespace std::string_view_literals;
  const std::string_view start = bytes.substr(0, 4);
  return start == "II*\0"sv || start == "MM\0*"sv || start == "II+\0"sv || start == "MM\0+"sv;
}

std::optional<TiffFile> read_tiff(const std::string& path) {
  if (!has_tiff_signature(read_bytes(path, 4))) return std::nullopt;

  Messages messages;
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
  const toff_t file_bytes = TIFFGetSizeProc(tiff.get())(TIFFClientdata(tiff.get()));
  while (true) {
    require_all_blocks(tiff.get(), path, file_bytes);
    result.pages.push_back(read_page(tiff.get(), path, result.pages.empty()));
    if (TIFFLastDirectory(tiff.get()) != 0) return result;
    require(TIFFReadDirectory(tiff.get()) != 0);
  }
}

}  // namespace subpix::io
