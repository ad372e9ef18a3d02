#include "io/formats/classic_netcdf.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

namespace subpix::io {
namespace {

/// Sizes are doubles, whose products cannot wrap. They are exact up to this, which no real file reaches.
constexpr double kMostBytes = 0x1p53;

double padded(double bytes) {
  return 4 * std::ceil(bytes / 4);
}

struct HeaderReader {
  std::istream& file;
  int count_bytes;

  std::uint64_t number(int bytes) {
    std::uint64_t value = 0;
    for (int k = 0; k < bytes; ++k) value = value << 8U | static_cast<std::uint8_t>(file.get());
    return value;
  }
  std::uint64_t count() { return number(count_bytes); }

  /// Reads the code of a type, and returns the bytes of one of its values.
  double value_bytes() {
    constexpr std::array kBytes = {0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
    const std::uint64_t type = number(4);
    return type < kBytes.size() ? kBytes[type] : 0;
  }

  void skip_values(double bytes_each) {
    const double bytes = std::min(padded(bytes_each * static_cast<double>(count())), kMostBytes);
    file.seekg(static_cast<std::streamoff>(bytes), std::ios::cur);
  }

  /// Calls `read` after the name of each item of a list.
  template <class Read>
  void list(Read read) {
    number(4);  // This tag says what the list holds.
    for (std::uint64_t left = count(); left > 0 && file; --left) {
      skip_values(1);
      read();
    }
  }

  void skip_attributes() {
    list([&] { skip_values(value_bytes()); });
  }
};

}  // namespace

Index end_of_classic_netcdf(std::istream& file) {
  constexpr std::uint64_t kMagic = 0x434446;  // CDF
  HeaderReader header{file, 4};
  if (header.number(3) != kMagic) return 0;
  const std::uint64_t version = header.number(1);
  if (version == 5) header.count_bytes = 8;
  // A file that was streamed has all ones here, and as many records as fit.
  std::uint64_t records = header.count();
  if (records == (version == 5 ? UINT64_MAX : UINT32_MAX)) records = 0;

  std::vector<double> lengths;
  header.list([&] { lengths.push_back(static_cast<double>(header.count())); });
  header.skip_attributes();

  double end = 0;
  double first_record_end = 0;
  double record_bytes = 0;
  header.list([&] {
    double bytes = 1;
    bool in_records = false;
    for (std::uint64_t left = header.count(); left > 0 && file; --left) {
      const std::uint64_t dimension = header.count();
      const double length = dimension < lengths.size() ? lengths[dimension] : 1;
      in_records = in_records || length == 0;
      bytes = std::min(bytes * std::max(length, 1.0), kMostBytes);
    }
    header.skip_attributes();
    bytes *= header.value_bytes();
    header.count();  // The header repeats the variable's size here, but that field can overflow.
    double& own_end = in_records ? first_record_end : end;
    own_end = std::max(own_end, static_cast<double>(header.number(version == 1 ? 4 : 8)) + bytes);
    // A record of one variable has no padding.
    if (in_records) record_bytes = record_bytes == 0 ? bytes : padded(record_bytes) + padded(bytes);
  });
  if (records > 0) end = std::max(end, first_record_end + static_cast<double>(records - 1) * record_bytes);
  return file ? static_cast<Index>(std::min(end, kMostBytes)) : 0;
}

}  // namespace subpix::io
