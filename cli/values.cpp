#include "values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

namespace subpix::cli {
namespace {

template <class T>
bool read(std::string_view text, T& value) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc() && stop == end;
}

template <class T>
bool read_pair(std::string_view text, std::string_view separators, T& first, T& second) {
  const std::size_t split = text.find_first_of(separators);
  return split != std::string_view::npos && read(text.substr(0, split), first) &&
         read(text.substr(split + 1), second);
}

void expect(bool met, const char* what) {
  if (!met) throw BadValue(what);
}

}  // namespace

void parse(std::string_view text, int& value) {
  expect(read(text, value), "a whole number");
}

void parse(std::string_view text, Index& value) {
  expect(read(text, value), "a whole number");
}

void parse(std::string_view text, std::uint64_t& value) {
  expect(read(text, value), "a whole number from 0 up");
}

void parse(std::string_view text, double& value) {
  expect(read(text, value), "a number");
}

void parse(std::string_view text, std::string& value) {
  expect(!text.empty(), "a name");
  value = text;
}

void parse(std::string_view text, std::vector<double>& values) {
  values.clear();
  for (const std::string_view item : split(text, ','))
    expect(read(item, values.emplace_back()), "numbers with commas between them");
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> items;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    items.push_back(text.substr(0, end));
  }
  return items;
}

void parse(std::string_view text, Size& value) {
  const bool square = read(text, value.rows) && read(text, value.cols);
  expect(square || read_pair(text, "xX", value.rows, value.cols), "N or ROWSxCOLS");
}

void parse(std::string_view text, Pixel& value) {
  expect(read_pair(text, ",", value.row, value.col), "ROW,COL in whole pixels");
}

void parse(std::string_view text, Offset& value) {
  expect(read_pair(text, ",", value.down, value.across), "DOWN,ACROSS");
}

void parse(const Value& given, io::Input& value) {
  parse(given.text, value.name);
  value.array = given.array;
  value.field = given.field;
}

void parse(const Value& given, io::Output& value) {
  parse(given.text, value.name);
  value.keeper = given.keeper;
}

Index parse_bytes(std::string_view text) {
  const std::size_t split = std::min(text.find_first_not_of("0123456789."), text.size());
  std::string unit(text.substr(split));
  for (char& letter : unit) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));

  double scale = unit.empty() || unit == "B" ? 1 : 0;
  double power = 1;
  for (const std::string prefix : {"K", "M", "G", "T"}) {
    power *= 1024;
    if (unit == prefix || unit == prefix + "B" || unit == prefix + "IB") scale = power;
  }
  double count = 0;
  expect(scale > 0 && read(text.substr(0, split), count) && count * scale < 0x1p62,
         "a size such as 512M or 4G");
  return static_cast<Index>(std::ceil(count * scale));
}

std::string show(int value) {
  return fmt::to_string(value);
}

std::string show(Index value) {
  return fmt::to_string(value);
}

std::string show(std::uint64_t value) {
  return fmt::to_string(value);
}

std::string show(double value) {
  return fmt::to_string(value);
}

std::string show(const std::string& value) {
  return value;
}

std::string show(Size value) {
  return value.rows == value.cols ? show(value.rows) : fmt::format("{}x{}", value.rows, value.cols);
}

std::string show(Pixel value) {
  return fmt::format("{},{}", value.row, value.col);
}

std::string show(Offset value) {
  return fmt::format("{},{}", value.down, value.across);
}

std::string show(const io::Input& value) {
  return value.name;
}

std::string show(const io::Output& value) {
  return value.name;
}

}  // namespace subpix::cli
