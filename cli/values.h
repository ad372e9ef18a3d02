// Flag values as text. Ranges are the library's to check.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "subpix/geometry.h"
#include "subpix/io/input.h"
#include "subpix/io/output.h"

namespace subpix::cli {

/// The message says what was expected, such as "a number".
class BadValue : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// What a flag is given. A host may hand over something in memory, and the text then only names it.
struct Value {
  operator std::string_view() const { return text; }

  std::string_view text;
  std::shared_ptr<const io::Array> array{};
  std::shared_ptr<const io::FieldFile> field{};
  io::Keeper* keeper = nullptr;
};

// Each of these throws BadValue unless the whole text is one value.
void parse(std::string_view text, int& value);
void parse(std::string_view text, Index& value);
void parse(std::string_view text, std::uint64_t& value);
void parse(std::string_view text, double& value);
void parse(std::string_view text, std::string& value);
void parse(std::string_view text, Size& value);
void parse(std::string_view text, Pixel& value);
void parse(std::string_view text, Offset& value);
void parse(const Value& given, io::Input& value);
void parse(const Value& given, io::Output& value);

/// Numbers with commas between them.
void parse(std::string_view text, std::vector<double>& values);

template <class T>
void parse(std::string_view text, std::optional<T>& value) {
  T parsed{};
  parse(text, parsed);
  value = parsed;
}

[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);

/// Bytes, with an optional unit in powers of 1024: "512M", "1.5GiB".
[[nodiscard]] Index parse_bytes(std::string_view text);

// A value as its flag would take it.
[[nodiscard]] std::string show(int value);
[[nodiscard]] std::string show(Index value);
[[nodiscard]] std::string show(std::uint64_t value);
[[nodiscard]] std::string show(double value);
[[nodiscard]] std::string show(const std::string& value);
[[nodiscard]] std::string show(Size value);
[[nodiscard]] std::string show(Pixel value);
[[nodiscard]] std::string show(Offset value);
[[nodiscard]] std::string show(const io::Input& value);
[[nodiscard]] std::string show(const io::Output& value);

template <class T>
[[nodiscard]] std::string show(const std::optional<T>& value) {
  return value ? show(*value) : "";
}

}  // namespace subpix::cli
