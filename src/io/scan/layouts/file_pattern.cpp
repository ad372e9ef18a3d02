#include "io/scan/layouts/file_pattern.h"

#include <algorithm>
#include <filesystem>

#include "subpix/error.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxDigits = 9;  // With no more digits than this, a number fits an int.

/// Returns the number that a letter stands for, in MIST's spelling or Fiji's, or null if it stands for none.
std::optional<Index> PatternMatch::*number_for(char letter) {
  switch (letter) {
    case 'p':
    case 'i':
      return &PatternMatch::sequence;
    case 'r':
    case 'y':
      return &PatternMatch::row;
    case 'c':
    case 'x':
      return &PatternMatch::col;
    case 't':
      return &PatternMatch::time;
    default:
      return nullptr;
  }
}

void check_braces(const std::string& pattern) {
  for (std::size_t open = pattern.find('{'); open != std::string::npos; open = pattern.find('{', open + 1)) {
    const char letter = pattern[open + 1];
    const std::size_t close = pattern.find_first_not_of(letter, open + 1);
    if (number_for(letter) != nullptr && close != std::string::npos && pattern[close] == '}') continue;
    throw InputError(pattern +
                     ": braces must hold a run of one letter: {ppp} or {iii} for a sequence, {rr} or "
                     "{yy} for the row, {cc} or {xx} for the column, or {tt} for time");
  }
}

/// Adds the numbers in `name` to `match`, if it fits. A number that occurs twice must agree with itself.
bool match_name(std::string_view pattern, std::string_view name, PatternMatch& match) {
  const std::size_t open = pattern.find('{');
  if (open == std::string_view::npos) return pattern == name;
  if (!name.starts_with(pattern.substr(0, open))) return false;
  name.remove_prefix(open);
  const std::size_t close = pattern.find('}', open);
  const std::size_t width = close - open - 1;
  std::optional<Index>& number = match.*number_for(pattern[open + 1]);
  const std::optional<Index> known = number;
  Index value = 0;
  for (std::size_t digits = 1; digits <= std::min(name.size(), std::max(width, kMaxDigits)); ++digits) {
    const char digit = name[digits - 1];
    // A number may outgrow its width, but is then not padded.
    if (digit < '0' || digit > '9' || (digits > width && name[0] == '0') || value >= 100'000'000) break;
    value = 10 * value + (digit - '0');
    if (digits < width || known.value_or(value) != value) continue;
    number = value;
    if (match_name(pattern.substr(close + 1), name.substr(digits), match)) return true;
  }
  number = known;
  return false;
}

}  // namespace

std::vector<PatternMatch> match_files(const std::string& pattern) {
  check_braces(pattern);
  std::vector<PatternMatch> matches(1);
  bool listed = true;  // Whether the paths so far are known to exist.
  for (const fs::path& part : fs::path(pattern)) {
    listed = part.native().find('{') != std::string::npos;
    std::vector<PatternMatch> longer;
    for (const PatternMatch& parent : matches) {
      const fs::path folder = parent.path;
      if (!listed) {
        longer.emplace_back(parent).path = folder / part;
        continue;
      }
      std::error_code unreadable;
      for (const fs::directory_entry& item :
           fs::directory_iterator(folder.empty() ? "." : folder, unreadable)) {
        const fs::path name = item.path().filename();
        PatternMatch match = parent;
        if (match_name(part.native(), name.native(), match)) longer.emplace_back(match).path = folder / name;
      }
    }
    matches = std::move(longer);
  }
  std::error_code absent;
  if (!listed)
    std::erase_if(matches, [&](const PatternMatch& match) { return !fs::exists(match.path, absent); });
  return matches;
}

}  // namespace subpix::io
