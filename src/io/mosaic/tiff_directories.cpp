#include "io/mosaic/tiff_directories.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <span>

#include <tiff.h>
#include "io/mosaic/block_encoding.h"

namespace subpix::io {
namespace {

struct TiffType {
  Index code;
  Index bytes;
  Index terms = 1;  ///< The numbers, of that many bytes each, that make one value.
};
constexpr TiffType kAscii{TIFF_ASCII, 1};
constexpr TiffType kShort{TIFF_SHORT, 2};
constexpr TiffType kLong{TIFF_LONG, 4};
constexpr TiffType kRational{TIFF_RATIONAL, 4, 2};
constexpr TiffType kIfd{TIFF_IFD, 4};
constexpr TiffType kLong8{TIFF_LONG8, 8};
constexpr TiffType kIfd8{TIFF_IFD8, 8};

struct TiffField {
  TiffType type;
  std::vector<Index> values;
};
/// The map keeps the tags in rising order, as TIFF requires.
using TiffFields = std::map<std::uint16_t, TiffField>;

// The file has the machine's byte order, as the pixels do.
constexpr bool kLittleEndian = std::endian::native == std::endian::little;

void put(Index value, std::span<std::byte> out) {
  for (std::size_t k = 0; k < out.size(); ++k)
    out[kLittleEndian ? k : out.size() - 1 - k] = static_cast<std::byte>(value >> (8 * k));
}

void append(std::vector<std::byte>& out, Index value, Index bytes) {
  out.resize(out.size() + bytes);
  put(value, std::span(out).last(bytes));
}

/// Lays directories one after another, each after the values that do not fit in it.
class Trailer {
 public:
  Trailer(Index start, Index offset_bytes) : start_(start), word_(offset_bytes) {}

  /// Returns the directory's offset.
  Index add(const TiffFields& fields) {
    std::vector<std::byte> directory;
    append(directory, std::ssize(fields), word_ == 8 ? 8 : 2);
    for (const auto& [tag, field] : fields) {
      const Index count = std::ssize(field.values);
      append(directory, tag, 2);
      append(directory, field.type.code, 2);
      append(directory, count / field.type.terms, word_);
      const bool fits = count * field.type.bytes <= word_;
      if (!fits) append(directory, aligned_end(), word_);
      for (const Index value : field.values) append(fits ? directory : bytes, value, field.type.bytes);
      if (fits) append(directory, 0, word_ - count * field.type.bytes);
    }
    append(directory, 0, word_);  // This is the link to the next page.
    const Index offset = aligned_end();
    bytes.insert(bytes.end(), directory.begin(), directory.end());
    return offset;
  }

  /// Adds a directory, and links the last page to it. Bio-Formats misreads links that lead backwards.
  Index add_page(const TiffFields& fields) {
    const Index offset = add(fields);
    if (link_ > 0) put(offset, std::span(bytes).subspan(link_, word_));
    link_ = std::ssize(bytes) - word_;
    return offset;
  }

  std::vector<std::byte> bytes;

 private:
  Index aligned_end() {
    if ((start_ + std::ssize(bytes)) % 2 != 0) bytes.emplace_back();
    return start_ + std::ssize(bytes);
  }

  Index start_;
  Index word_;
  Index link_ = 0;  ///< The place in `bytes` of the last page's link to the next.
};

Index sample_format(GDALDataType type) {
  const char kind = numpy_kind(type);
  return kind == 'f' ? SAMPLEFORMAT_IEEEFP : kind == 'i' ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
}

TiffField text_field(const std::string& text) {
  return {kAscii, {text.c_str(), text.c_str() + text.size() + 1}};
}

/// Adds the pixels in a centimetre, unless TIFF's fractions cannot hold them to about six digits.
void add_resolution(TiffFields& fields, Offset micrometres) {
  constexpr double kLargestTerm = std::numeric_limits<std::int32_t>::max();
  const auto fraction = [](double pixels) {
    const double denominator = std::floor(kLargestTerm / std::max(pixels, 1.0));
    return TiffField{kRational, {std::llround(pixels * denominator), static_cast<Index>(denominator)}};
  };
  const Offset pixels{1e4 / micrometres.down, 1e4 / micrometres.across};
  if (std::max(pixels.down, pixels.across) > kLargestTerm || std::min(pixels.down, pixels.across) < 1e-3)
    return;
  fields[TIFFTAG_XRESOLUTION] = fraction(pixels.across);
  fields[TIFFTAG_YRESOLUTION] = fraction(pixels.down);
  fields[TIFFTAG_RESOLUTIONUNIT] = {kShort, {RESUNIT_CENTIMETER}};
}

TiffFields image_fields(const TiffContents& contents, Index plane, Index level, bool big) {
  const MosaicShape& shape = contents.shape;
  const TiffTiles& tiles = contents.tiles[plane][level];
  const Index bits = GDALGetDataTypeSizeBits(stored_type(shape));
  TiffFields fields{
      {TIFFTAG_SUBFILETYPE, {kLong, {level > 0 ? FILETYPE_REDUCEDIMAGE : 0}}},
      {TIFFTAG_IMAGEWIDTH, {kLong, {shape.levels[level].cols}}},
      {TIFFTAG_IMAGELENGTH, {kLong, {shape.levels[level].rows}}},
      {TIFFTAG_BITSPERSAMPLE, {kShort, std::vector(shape.samples, bits)}},
      {TIFFTAG_COMPRESSION, {kShort, {contents.deflate ? COMPRESSION_ADOBE_DEFLATE : COMPRESSION_NONE}}},
      {TIFFTAG_PHOTOMETRIC, {kShort, {shape.samples == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK}}},
      {TIFFTAG_SAMPLESPERPIXEL, {kShort, {shape.samples}}},
      {TIFFTAG_PLANARCONFIG, {kShort, {PLANARCONFIG_CONTIG}}},
      {TIFFTAG_TILEWIDTH, {kLong, {shape.block}}},
      {TIFFTAG_TILELENGTH, {kLong, {shape.block}}},
      {TIFFTAG_TILEOFFSETS, {big ? kLong8 : kLong, tiles.offsets}},
      {TIFFTAG_TILEBYTECOUNTS, {kLong, tiles.bytes}},
      {TIFFTAG_SAMPLEFORMAT, {kShort, std::vector(shape.samples, sample_format(stored_type(shape)))}},
  };
  if (contents.predictor) fields[TIFFTAG_PREDICTOR] = {kShort, {PREDICTOR_HORIZONTAL}};
  if (const auto& size = contents.pixel_size)
    add_resolution(fields, {std::ldexp(size->down, level), std::ldexp(size->across, level)});
  if (level > 0) return fields;
  if (plane == 0) fields[TIFFTAG_IMAGEDESCRIPTION] = text_field(contents.description);
  if (plane < std::ssize(contents.gdal_metadata) && !contents.gdal_metadata[plane].empty())
    fields[TIFFTAG_GDAL_METADATA] = text_field(contents.gdal_metadata[plane]);
  return fields;
}

TiffDirectories lay_out(const TiffContents& contents, bool big) {
  const Index word = big ? 8 : 4;
  Trailer trailer(contents.end, word);
  Index first_page = 0;
  for (Index plane = 0; plane < contents.shape.planes; ++plane) {
    TiffFields fields = image_fields(contents, plane, 0, big);
    for (Index level = 1; level < std::ssize(contents.shape.levels); ++level) {
      fields[TIFFTAG_SUBIFD].type = big ? kIfd8 : kIfd;
      fields[TIFFTAG_SUBIFD].values.push_back(trailer.add(image_fields(contents, plane, level, big)));
    }
    const Index page = trailer.add_page(fields);
    if (plane == 0) first_page = page;
  }

  std::vector<std::byte> header(2, std::byte{kLittleEndian ? 'I' : 'M'});
  append(header, big ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC, 2);
  if (big) {
    append(header, word, 2);
    append(header, 0, 2);
  }
  append(header, first_page, word);
  return {header, std::move(trailer.bytes)};
}

}  // namespace

TiffDirectories tiff_directories(const TiffContents& contents) {
  TiffDirectories classic = lay_out(contents, false);
  if (contents.end + std::ssize(classic.trailer) <= std::numeric_limits<std::uint32_t>::max()) return classic;
  return lay_out(contents, true);
}

}  // namespace subpix::io
