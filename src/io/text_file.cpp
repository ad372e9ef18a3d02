#include "io/text_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <limits>
#include <memory>
#include <nlohmann/json.hpp>
#include <system_error>

#include "subpix/error.h"

namespace subpix::io {

std::string read_bytes(const std::string& path, std::size_t most) {
  const auto failure = [&path](const char* what) {
    return InputError(
        fmt::format("{}: cannot be {}: {}", path, what, std::generic_category().message(errno)));
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) throw failure("opened");
  std::string bytes;
  std::array<char, 1 << 16> piece;
  while (const auto got =
             std::fread(piece.data(), 1, std::min(piece.size(), most - bytes.size()), file.get())) {
    bytes.append(piece.data(), got);
  }
  if (std::ferror(file.get()) != 0) throw failure("read");
  return bytes;
}

std::string read_text(const std::string& path, const Limit& limit) {
  std::error_code unknown;  // A pipe has no size.
  if (const auto size = std::filesystem::file_size(path, unknown); !unknown) limit.check(size, path);
  std::string bytes = read_bytes(path, limit.most + 1);
  limit.check(bytes.size(), path);
  return bytes;
}

std::vector<std::string> read_lines(const std::string& path) {
  const std::string bytes = read_text(path, kListSizeLimit);
  std::string_view text = bytes;
  if (text.find('\0') != std::string_view::npos) {
    throw InputError(path + ": not UTF-8 text; if it is a table or a list of tiles, save it as UTF-8");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    kLineCountLimit.check(lines.size() + 1, path);
    if (line.size() > kLineLengthLimit.most)
      kLineLengthLimit.check(line.size(), line_name(path, std::ssize(lines)));
    text.remove_prefix(lines.emplace_back(line).size());
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  return lines;
}

std::string valid_utf8(const std::string& bytes) {
  using nlohmann::json;
  return json::parse(json(bytes).dump(-1, ' ', false, json::error_handler_t::replace)).get<std::string>();
}

std::string line_name(const std::string& path, Index index) {
  return fmt::format("{}:{}", path, index + 1);
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::vector<std::string_view> split_trimmed(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    pieces.push_back(trimmed(text.substr(0, end)));
  }
  return pieces;
}

std::optional<double> to_number(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

double require_number(std::string_view text, std::string_view where, std::string_view what) {
  if (const auto value = to_number(text)) return *value;
  throw InputError(fmt::format("{}: {} is '{}', not a number", where, what, text));
}

int require_whole(std::string_view text, std::string_view where, std::string_view what) {
  const auto value = to_number(text);
  if (value && *value == std::floor(*value) && std::abs(*value) <= std::numeric_limits<int>::max()) {
    return static_cast<int>(*value);
  }
  throw InputError(fmt::format("{}: {} is '{}', not a whole number", where, what, text));
}

}  // namespace subpix::io
