#include "subpix/io/dates.h"

#include <charconv>
#include <cstring>
#include <ctime>

namespace subpix::io {
namespace {

/// Moves `text` past a match of `format`. The width is checked because strptime also takes short numbers,
/// and would read 18-07-16 as the year 18.
bool take(const char*& text, const char* format, std::ptrdiff_t width, std::tm& fields) {
  std::tm read = fields;
  const char* end = strptime(text, format, &read);
  if (end == nullptr || end - text != width) return false;
  fields = read;
  text = end;
  return true;
}

}  // namespace

// std::chrono::parse is not in GCC 12, and GDAL's OGRParseDate ignores a zone that it cannot read.
std::optional<Instant> parse_date(const std::string& text) {
  namespace chrono = std::chrono;
  const char* rest = text.c_str();
  std::tm fields{};
  double fraction = 0;
  if (!take(rest, "%Y-%m-%d", 10, fields) && !take(rest, "%Y%m%d", 8, fields)) return std::nullopt;
  if (*rest == 'T' || *rest == ' ') {
    ++rest;
    if (take(rest, "%H:%M:%S", 8, fields) || take(rest, "%H%M%S", 6, fields)) {
      if (*rest == '.')
        rest = std::from_chars(rest, rest + std::strlen(rest), fraction, std::chars_format::fixed).ptr;
    } else if (!take(rest, "%H:%M", 5, fields) && !take(rest, "%H%M", 4, fields)) {
      return std::nullopt;
    }
    take(rest, "%z", std::strlen(rest), fields);
  }
  const auto date = chrono::year(fields.tm_year + 1900) / (fields.tm_mon + 1) / fields.tm_mday;
  if (*rest != '\0' || !date.ok()) return std::nullopt;
  return chrono::sys_days(date) + chrono::hours(fields.tm_hour) + chrono::minutes(fields.tm_min) +
         chrono::seconds(fields.tm_sec - fields.tm_gmtoff) +
         chrono::round<chrono::microseconds>(chrono::duration<double>(fraction));
}

}  // namespace subpix::io
