// A pattern as a layout: the numbers in names such as "scan/img_r{rr}_c{cc}.tif" become the cells of a grid.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "core/rect.h"
#include "io/paths.h"
#include "io/scan/layouts/listing.h"
#include "subpix/error.h"

namespace subpix::io {

/// The numbers in one file's path. Those that the pattern lacks are unset.
struct PatternMatch {
  std::string path;
  std::optional<Index> sequence{};
  std::optional<Index> row{};
  std::optional<Index> col{};
  std::optional<Index> time{};
};

/// The numbers that one of a pattern's fields runs through.
struct NumberRange {
  Index first = 0;
  Index count = 0;
};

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

/// Returns the files that match, in no order. A run of letters in braces stands for a number padded with
/// zeros to that width, in a file's name or a folder's. Throws InputError for an unknown letter.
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
  if (!listed) std::erase_if(matches, [](const PatternMatch& match) { return !is_present(match.path); });
  return matches;
}

constexpr Index kMaxGridSide = Index{1} << 30;

/// All time slices count, since one slice may lack its first or last tile.
NumberRange find_range(const std::vector<PatternMatch>& matches, std::optional<Index> PatternMatch::*number,
                       std::optional<Index> first, std::optional<Index> count) {
  const auto [least, most] = std::ranges::minmax(matches, {}, number);
  const Index low = *(least.*number);
  const Index high = *(most.*number);
  // Numbers that begin at 2 or later, yet fit a grid counted from 1, have lost their first tiles.
  if (!first) first = count && low > 1 && high <= *count ? 1 : low;
  return {*first, count.value_or(high - *first + 1)};
}

Pixel along_sequence(Index k, Size grid, Numbering numbering) {
  const bool by_rows = numbering == Numbering::rows || numbering == Numbering::rows_snake;
  const bool snake = numbering == Numbering::rows_snake || numbering == Numbering::columns_snake;
  const Index length = by_rows ? grid.cols : grid.rows;
  const Index pass = k / length;
  const Index step = snake && pass % 2 == 1 ? length - 1 - k % length : k % length;
  return by_rows ? Pixel{pass, step} : Pixel{step, pass};
}

/// Refuses the options for numbers that the pattern does not have.
void require_numbers(const std::string& pattern, const PatternMatch& any, const PatternOptions& options) {
  const auto require = [&](bool met, const char* option, const char* number) {
    if (!met)
      throw OptionError(
          option, fmt::format("applies only to tiles placed by {}, unlike those of {}", number, pattern));
  };
  const bool in_sequence = !any.row && !any.col;
  require(in_sequence || options.numbering == PatternOptions{}.numbering, "numbering",
          "a sequence such as {ppp}");
  require(in_sequence || !options.first_tile, "first-tile", "a sequence such as {ppp}");
  require(any.row || !options.first_row, "first-row", "a row such as {rr}");
  require(any.col || !options.first_col, "first-col", "a column such as {cc}");
}

}  // namespace

class NumberedGrid {
 public:
  NumberedGrid(const std::string& pattern, const std::vector<PatternMatch>& matches,
               const PatternOptions& options)
      : options_(options) {
    const PatternMatch& any = matches.front();
    require_numbers(pattern, any, options);
    const std::optional<Size>& grid = options.grid;
    if (grid && (std::min(grid->rows, grid->cols) < 1 || std::max(grid->rows, grid->cols) > kMaxGridSide)) {
      throw OptionError("grid", "must be at least 1x1, and at most 2^30 a side");
    }
    if (any.row || any.col) {
      // With only one of the two, the scan is a single row or column.
      rows_ = !any.row ? NumberRange{0, 1}
                       : find_range(matches, &PatternMatch::row, options.first_row,
                                    grid ? std::optional(grid->rows) : std::nullopt);
      cols_ = !any.col ? NumberRange{0, 1}
                       : find_range(matches, &PatternMatch::col, options.first_col,
                                    grid ? std::optional(grid->cols) : std::nullopt);
      size_ = {rows_.count, cols_.count};
    } else if (!any.sequence) {
      throw InputError(pattern + ": needs a sequence number such as {ppp}, or {rr} and {cc}");
    } else if (!grid) {
      throw OptionError(
          "grid", "give the scan's ROWSxCOLS, which the sequence numbers in " + pattern + " leave open");
    } else {
      size_ = *grid;
      sequence_ = find_range(matches, &PatternMatch::sequence, options.first_tile, size_.area());
    }
  }

  [[nodiscard]] Size size() const { return size_; }

  /// Returns nothing if the file lies outside the grid.
  [[nodiscard]] std::optional<Pixel> cell(const PatternMatch& match) const {
    Pixel cell{match.row.value_or(0) - rows_.first, match.col.value_or(0) - cols_.first};
    if (sequence_) {
      if (*match.sequence < sequence_->first) return std::nullopt;
      cell = along_sequence(*match.sequence - sequence_->first, size_, options_.numbering);
    }
    if (!contains(whole(size_), {cell.row, cell.col, 1, 1})) return std::nullopt;
    const GridOrigin origin = options_.origin;
    if (origin == GridOrigin::lower_left || origin == GridOrigin::lower_right)
      cell.row = size_.rows - 1 - cell.row;
    if (origin == GridOrigin::upper_right || origin == GridOrigin::lower_right)
      cell.col = size_.cols - 1 - cell.col;
    return cell;
  }

  /// Returns words such as "the 3x4 grid numbered from 1".
  [[nodiscard]] std::string describe() const {
    return fmt::format("the {}x{} grid numbered from {}", size_.rows, size_.cols,
                       sequence_ ? fmt::to_string(sequence_->first)
                                 : fmt::format("row {} and column {}", rows_.first, cols_.first));
  }

 private:
  PatternOptions options_;
  Size size_;
  NumberRange rows_;
  NumberRange cols_;
  std::optional<NumberRange> sequence_;
};

struct PatternFiles {
  NumberedGrid grid;
  std::map<std::optional<Index>, std::vector<PatternMatch>> by_time{};
};

namespace {

void warn_of_gaps(const NumberedGrid& grid, const std::optional<Rect>& sub_grid, Listing& listing) {
  std::set<std::pair<Index, Index>> present;
  const Rect area = overlap(sub_grid.value_or(whole(grid.size())), whole(grid.size()));
  for (const ListedTile& entry : listing.entries) {
    const auto [row, col] = *entry.cell;
    if (contains(area, {row, col, 1, 1})) present.emplace(row - area.row, col - area.col);
  }
  const Index missing = area.area() - std::ssize(present);
  if (present.empty() || missing == 0) return;
  Index first = 0;
  while (present.contains({first / area.cols, first % area.cols})) ++first;
  listing.warnings.push_back(fmt::format("{} has no file for {} of its cells, the first at row {}, column {}",
                                         grid.describe(), missing, area.row + first / area.cols,
                                         area.col + first % area.cols));
}

/// Finds the files that match, and adds their names to `paths`.
std::shared_ptr<const PatternFiles> find_files(const std::string& pattern, const PatternOptions& options,
                                               std::vector<std::string>& paths) {
  std::vector<PatternMatch> matches = match_files(pattern);
  if (matches.empty()) {
    const bool wildcard = pattern.find_first_of("*?") != std::string::npos;
    throw InputError(pattern + ": no file matches this pattern" +
                     (wildcard ? std::string("; ") + kWildcardHint : ""));
  }
  std::ranges::sort(matches, {}, &PatternMatch::path);
  auto files = std::make_shared<PatternFiles>(PatternFiles{{pattern, matches, options}});
  for (PatternMatch& match : matches) {
    paths.push_back(match.path);
    files->by_time[match.time].push_back(std::move(match));
  }
  return files;
}

}  // namespace

Listing list_pattern(const std::string& pattern, const ScanOptions& options) {
  Listing listing{"file pattern"};
  listing.listed =
      options.listed ? options.listed : find_files(pattern, options.pattern, listing.other_files);
  const auto& [grid, by_time] = *listing.listed;
  listing.grid = grid.size();
  for (const auto& [time, files] : by_time) {
    if (time) listing.times.push_back(static_cast<int>(*time));
  }
  const auto slice = listing.times.empty() || !options.time ? by_time.begin() : by_time.find(*options.time);
  if (slice == by_time.end())
    throw OptionError("time", fmt::format("no file of {} has the time {}", pattern, *options.time));
  const std::vector<PatternMatch>& matches = slice->second;

  // Names are relative to the deepest folder that all files share.
  const std::size_t shared = pattern.rfind('/', pattern.find('{')) + 1;
  const fs::path folder = pattern.substr(0, shared);
  std::vector<std::string> outside;
  for (const PatternMatch& match : matches) {
    const std::string name = fs::path(match.path).lexically_proximate(folder);
    if (const auto cell = grid.cell(match)) {
      listing.entries.push_back({{name, match.path}, "", cell});
    } else {
      outside.push_back(name);
    }
  }
  if (listing.entries.empty())
    throw InputError(fmt::format("{}: no file lies in {}", pattern, grid.describe()));
  if (!outside.empty()) {
    listing.warnings.push_back(fmt::format("{} leaves out {} of the files that match, such as {}",
                                           grid.describe(), outside.size(), outside.front()));
  }
  std::ranges::stable_sort(listing.entries, {}, [](const ListedTile& entry) {
    return std::pair(entry.cell->row, entry.cell->col);
  });
  warn_of_gaps(grid, options.sub_grid, listing);
  return listing;
}

}  // namespace subpix::io
