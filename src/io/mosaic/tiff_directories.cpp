#include "io/mosaic/tiff_directories.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <span>

#include "io/mosaic/stored_type.h"

namespace subpix::io {
namespace {

// The numbers are those of TIFF 6.0, its Technical Note 1, and BigTIFF.
enum Tag : std::uint16_t {
  kSubfileType = 254,
  kImageWidth = 256,
  kImageLength = 257,
  kBitsPerSample = 258,
  kCompression = 259,
  kPhotometric = 262,
  kImageDescription = 270,
  kSamplesPerPixel = 277,
  kXResolution = 282,
  kYResolution = 283,
  kPlanarConfiguration = 284,
  kResolutionUnit = 296,
  kPredictor = 317,
  kTileWidth = 322,
  kTileLength = 323,
  kTileOffsets = 324,
  kTileByteCounts = 325,
  kSubIfds = 330,
  kSampleFormat = 339,
  kGdalMetadata = 42112,
};

struct Type {
  Index code;
  Index bytes;
  Index terms = 1;  ///< The numbers, of that many bytes each, that make one value.
};
constexpr Type kAscii{2, 1};
constexpr Type kShort{3, 2};
constexpr Type kLong{4, 4};
constexpr Type kRational{5, 4, 2};
constexpr Type kIfd{13, 4};
constexpr Type kLong8{16, 8};
constexpr Type kIfd8{18, 8};

struct Field {
  Type type;
  std::vector<Index> values;
};
using Fields = std::map<Tag, Field>;  ///< In rising order, as TIFF requires.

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
  Index add(const Fields& fields) {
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
    append(directory, 0, word_);  // The next page.
    const Index offset = aligned_end();
    bytes.insert(bytes.end(), directory.begin(), directory.end());
    return offset;
  }

  /// Adds a directory, and links the last page to it. Bio-Formats misreads links that lead backwards.
  Index add_page(const Fields& fields) {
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
  Index link_ = 0;  ///< Within `bytes`.
};

Index sample_format(StoredType type) {
  using enum StoredType::Kind;
  return type.kind == floating_point ? 3 : type.kind == signed_integer ? 2 : 1;
}

Field text_field(const std::string& text) {
  return {kAscii, {text.c_str(), text.c_str() + text.size() + 1}};
}

/// Adds the pixels in a centimetre, unless TIFF's fractions cannot hold them to about six digits.
void add_resolution(Fields& fields, Offset micrometres) {
  constexpr Index kCentimetre = 3;
  constexpr double kLargestTerm = std::numeric_limits<std::int32_t>::max();
  const auto fraction = [](double pixels) {
    const double denominator = std::floor(kLargestTerm / std::max(pixels, 1.0));
    return Field{kRational, {std::llround(pixels * denominator), static_cast<Index>(denominator)}};
  };
  const Offset pixels{1e4 / micrometres.down, 1e4 / micrometres.across};
  if (std::max(pixels.down, pixels.across) > kLargestTerm || std::min(pixels.down, pixels.across) < 1e-3)
    return;
  fields[kXResolution] = fraction(pixels.across);
  fields[kYResolution] = fraction(pixels.down);
  fields[kResolutionUnit] = {kShort, {kCentimetre}};
}

Fields image_fields(const TiffContents& contents, Index plane, Index level, bool big) {
  constexpr Index kNone = 1;
  constexpr Index kDeflate = 8;
  constexpr Index kMinIsBlack = 1;
  constexpr Index kRgb = 2;
  const MosaicShape& shape = contents.shape;
  const TiffTiles& tiles = contents.tiles[plane][level];
  Fields fields{
      {kSubfileType, {kLong, {level > 0 ? 1 : 0}}},  // Whether it is a reduced copy.
      {kImageWidth, {kLong, {shape.levels[level].cols}}},
      {kImageLength, {kLong, {shape.levels[level].rows}}},
      {kBitsPerSample, {kShort, std::vector(shape.samples, 8 * stored_type(shape).bytes)}},
      {kCompression, {kShort, {contents.deflate ? kDeflate : kNone}}},
      {kPhotometric, {kShort, {shape.samples == 3 ? kRgb : kMinIsBlack}}},
      {kSamplesPerPixel, {kShort, {shape.samples}}},
      {kPlanarConfiguration, {kShort, {1}}},  // Interleaved.
      {kTileWidth, {kLong, {shape.block}}},
      {kTileLength, {kLong, {shape.block}}},
      {kTileOffsets, {big ? kLong8 : kLong, tiles.offsets}},
      {kTileByteCounts, {kLong, tiles.bytes}},
      {kSampleFormat, {kShort, std::vector(shape.samples, sample_format(stored_type(shape)))}},
  };
  if (contents.predictor) fields[kPredictor] = {kShort, {2}};
  if (const auto& size = contents.pixel_size)
    add_resolution(fields, {std::ldexp(size->down, level), std::ldexp(size->across, level)});
  if (level > 0) return fields;
  if (plane == 0) fields[kImageDescription] = text_field(contents.description);
  if (plane < std::ssize(contents.gdal_metadata) && !contents.gdal_metadata[plane].empty())
    fields[kGdalMetadata] = text_field(contents.gdal_metadata[plane]);
  return fields;
}

TiffDirectories lay_out(const TiffContents& contents, bool big) {
  const Index word = big ? 8 : 4;
  Trailer trailer(contents.end, word);
  Index first_page = 0;
  for (Index plane = 0; plane < contents.shape.planes; ++plane) {
    Fields fields = image_fields(contents, plane, 0, big);
    for (Index level = 1; level < std::ssize(contents.shape.levels); ++level) {
      fields[kSubIfds].type = big ? kIfd8 : kIfd;
      fields[kSubIfds].values.push_back(trailer.add(image_fields(contents, plane, level, big)));
    }
    const Index page = trailer.add_page(fields);
    if (plane == 0) first_page = page;
  }

  std::vector<std::byte> header(2, std::byte{kLittleEndian ? 'I' : 'M'});
  append(header, big ? 43 : 42, 2);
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
