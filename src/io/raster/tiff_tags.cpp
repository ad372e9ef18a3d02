#include "io/raster/tiff_tags.h"

#include <tiff.h>

#include <algorithm>
#include <bit>

namespace subpix::io {
namespace {

std::uint64_t from_digits(std::string digits, bool big_endian) {
  if (!big_endian) std::ranges::reverse(digits);
  std::uint64_t value = 0;
  for (const unsigned char digit : digits) value = value << 8U | digit;
  return value;
}

/// Returns 0 for a type that is not a number.
std::size_t bytes_of_tiff_type(std::uint64_t type) {
  switch (type) {
    case TIFF_BYTE:
    case TIFF_UNDEFINED:
      return 1;
    case TIFF_SHORT:
    case TIFF_SSHORT:
      return 2;
    case TIFF_LONG:
    case TIFF_SLONG:
    case TIFF_IFD:
    case TIFF_FLOAT:
      return 4;
    case TIFF_RATIONAL:
    case TIFF_SRATIONAL:
    case TIFF_DOUBLE:
    case TIFF_LONG8:
    case TIFF_IFD8:
      return 8;
    default:
      return 0;
  }
}

double tiff_value(std::uint64_t type, const std::string& digits, bool big_endian) {
  if (type == TIFF_RATIONAL || type == TIFF_SRATIONAL) {
    const auto part = [&](std::size_t first) {
      const std::uint64_t bits = from_digits(digits.substr(first, 4), big_endian);
      return type == TIFF_RATIONAL ? static_cast<double>(bits) : static_cast<std::int32_t>(bits);
    };
    return part(4) == 0 ? 0 : part(0) / part(4);
  }
  const std::uint64_t bits = from_digits(digits, big_endian);
  switch (type) {
    case TIFF_SSHORT:
      return static_cast<std::int16_t>(bits);
    case TIFF_SLONG:
      return static_cast<std::int32_t>(bits);
    case TIFF_FLOAT:
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    case TIFF_DOUBLE:
      return std::bit_cast<double>(bits);
    default:
      return static_cast<double>(bits);
  }
}

}  // namespace

std::string BinaryFile::text(std::uint64_t position, std::size_t bytes) const {
  std::string text(bytes, '\0');
  if (file_ && VSIFSeekL(file_.get(), position, SEEK_SET) == 0 &&
      VSIFReadL(text.data(), 1, bytes, file_.get()) != bytes)
    text.assign(bytes, '\0');
  return text;
}

std::uint64_t BinaryFile::number(std::uint64_t position, std::size_t bytes, bool big_endian) const {
  return from_digits(text(position, bytes), big_endian);
}

TiffTags::TiffTags(const BinaryFile& file, std::uint64_t start, std::uint64_t directory)
    : file_(&file),
      start_(start),
      big_endian_(file.text(start, 2) == "MM"),
      word_(number(2, 2) == TIFF_VERSION_BIG ? 8 : 4),
      directory_(directory != 0 ? directory : number(word_, word_)) {
  constexpr std::uint64_t kMostEntries = 4096;
  const std::size_t count_bytes = word_ == 8 ? 8 : 2;
  const std::uint64_t entries = std::min(number(directory_, count_bytes), kMostEntries);
  // An entry holds a tag, a type, a count, and the values or their position.
  const std::uint64_t entry_bytes = 4 + 2 * word_;
  const std::uint64_t first = directory_ + count_bytes;
  const std::string all = file.text(start + first, entries * entry_bytes);
  for (std::uint64_t at = 0; at < all.size(); at += entry_bytes)
    entries_.try_emplace(from_digits(all.substr(at, 2), big_endian_), first + at);
}

std::uint64_t TiffTags::number(std::uint64_t position, std::size_t bytes) const {
  return file_->number(start_ + position, bytes, big_endian_);
}

std::vector<double> TiffTags::numbers(int tag) const {
  constexpr std::uint64_t kMostValues = 1 << 20;
  const auto found = entries_.find(tag);
  if (found == entries_.end()) return {};
  const std::uint64_t type = number(found->second + 2, 2);
  const std::uint64_t count = number(found->second + 4, word_);
  const std::size_t bytes = bytes_of_tiff_type(type);
  if (bytes == 0 || count > kMostValues) return {};
  const std::uint64_t own = found->second + 4 + word_;
  const std::string all =
      file_->text(start_ + (count * bytes <= word_ ? own : number(own, word_)), count * bytes);
  std::vector<double> values(count);
  for (std::size_t k = 0; k < count; ++k)
    values[k] = tiff_value(type, all.substr(k * bytes, bytes), big_endian_);
  return values;
}

Index TiffTags::whole(int tag) const {
  const std::vector<double> values = numbers(tag);
  return !values.empty() && values[0] >= 0 && values[0] < 0x1p31 ? static_cast<Index>(values[0]) : 0;
}

}  // namespace subpix::io
