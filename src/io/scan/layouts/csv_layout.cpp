// Tables of tiles: a name, with a cell or a stage position or both.
#include <cpl_csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <span>

#include "io/gdal_support.h"
#include "io/scan/layouts/listing.h"
#include "io/text_file.h"

namespace subpix::io {
namespace {

using Fields = std::vector<std::string>;

/// Gives each row that is not blank, with its first line's index. A quoted field may span lines.
void split_rows(std::span<const std::string> lines, char delimiter,
                const std::function<void(Index, const Fields&)>& take) {
  std::string text;
  for (const std::string& line : lines) text.append(line).push_back('\n');
  const GdalErrors ignored;
  const std::string name = fmt::format("/vsimem/subpix-{}.csv", fmt::ptr(&text));
  const std::unique_ptr<VSILFILE, int (*)(VSILFILE*)> file(
      VSIFileFromMemBuffer(name.c_str(), reinterpret_cast<GByte*>(text.data()), text.size(), FALSE),
      VSIFCloseL);
  VSIUnlink(name.c_str());

  Index line = 0;
  for (std::size_t start = 0; start < text.size();) {
    const CPLStringList fields(CSVReadParseLine2L(file.get(), delimiter));
    Fields row;
    for (int k = 0; k < fields.size(); ++k) row.emplace_back(trimmed(fields[k]));
    while (!row.empty() && row.back().empty()) row.pop_back();
    if (!row.empty()) take(line, row);
    const std::size_t end = std::max<std::size_t>(VSIFTellL(file.get()), start + 1);
    line += std::count(text.data() + start, text.data() + end, '\n');
    start = end;
  }
}

struct Column {
  std::size_t index = 0;
  std::string unit{};
};

struct Header {
  std::optional<Column> file, series, row, col, x, y;
  std::size_t width = 0;
  std::string repeated;  ///< A heading that means the same as an earlier one.
  bool garbled = false;  ///< The unit of x or y is not UTF-8, as a micro sign from Windows is not.
};

Header read_header(const Fields& row) {
  Header header;
  header.width = row.size();
  for (std::size_t k = 0; k < row.size(); ++k) {
    const std::string heading = lower_case(row[k]);
    std::optional<Column>* column = nullptr;
    std::string unit;
    if (heading == "file" || heading == "filename" || heading == "file name" || heading == "file_name") {
      column = &header.file;
    } else if (heading == "series") {
      column = &header.series;
    } else if (heading == "row") {
      column = &header.row;
    } else if (heading == "col" || heading == "column") {
      column = &header.col;
    } else if (heading.starts_with('x') || heading.starts_with('y')) {
      header.garbled = header.garbled || CPLIsUTF8(heading.c_str(), -1) == FALSE;
      // A heading may read "x", "x_um", "X (mm)", "x [px]".
      unit = heading.substr(std::min(heading.find_first_not_of(" _([", 1), heading.size()));
      unit.erase(unit.find_last_not_of(" )]") + 1);
      if (unit.empty() || to_length(1, unit)) column = heading[0] == 'x' ? &header.x : &header.y;
    }
    if (column == nullptr) continue;
    if (column->has_value()) header.repeated = row[k];
    *column = Column{k, unit};
  }
  return header;
}

/// The fields of a row that matter. The others are not kept, since a table may be wide.
struct Row {
  Index line = 0;
  std::string file, series, row, col, x, y;
};

struct Table {
  std::string path;
  char delimiter = ',';
  Header header;
  std::vector<Row> rows{};  ///< The rows below the header.
};

/// Whether a field runs on into lines that look like rows, as after a stray quote: 5" wafer.
bool swallows_rows(const Fields& fields, char delimiter) {
  return std::ranges::any_of(fields, [delimiter](const std::string& text) {
    return std::count(std::ranges::find(text, '\n'), text.end(), delimiter) >= 2;
  });
}

void add_row(Table& table, Index line, const Fields& fields) {
  if (fields.size() == 1 && fields[0].starts_with('#')) return;
  const Header& header = table.header;
  const auto field = [&](const std::optional<Column>& column) {
    return column && column->index < fields.size() ? fields[column->index] : "";
  };
  if (fields.size() > header.width) {
    throw InputError(fmt::format("{}: has {} fields, but the header has {}; quote a field that holds '{}'",
                                 line_name(table.path, line), fields.size(), header.width, table.delimiter));
  }
  if (field(header.file).find('\n') != std::string::npos || swallows_rows(fields, table.delimiter))
    throw InputError(line_name(table.path, line) + ": a quote is not closed on this line");
  table.rows.push_back({line, field(header.file), field(header.series), field(header.row), field(header.col),
                        field(header.x), field(header.y)});
  kTileLimit.check(table.rows.size(), table.path);
}

/// The header is the first row that names the file column. It also settles the delimiter.
Table read_table(const std::string& path, const std::vector<std::string>& lines) {
  for (Index line = 0; line < std::ssize(lines); ++line) {
    if (lower_case(lines[line]).find("file") == std::string::npos) continue;
    for (const char delimiter : {',', ';', '\t', '|'}) {
      Header header;
      split_rows({&lines[line], 1}, delimiter, [&](Index, const Fields& row) { header = read_header(row); });
      if (!header.file || !(header.row || header.col || header.x || header.y || header.garbled)) continue;
      const std::string where = line_name(path, line);
      if (header.garbled)
        throw InputError(where +
                         ": the header is not UTF-8; save the file as UTF-8, or write the unit as um");
      if (!header.repeated.empty()) {
        throw InputError(fmt::format("{}: the column '{}' repeats an earlier one", where, header.repeated));
      }
      if (header.row.has_value() != header.col.has_value() || header.x.has_value() != header.y.has_value()) {
        const bool cells = header.row.has_value() != header.col.has_value();
        throw InputError(
            fmt::format("{}: the header has only one of {}", where, cells ? "row and col" : "x and y"));
      }
      Table table{path, delimiter, header};
      split_rows(std::span(lines).subspan(line + 1), delimiter,
                 [&](Index below, const Fields& row) { add_row(table, line + 1 + below, row); });
      return table;
    }
  }
  throw InputError(path +
                   ": not a known list of tiles: expected a CSV with the header file,row,col or file,x,y, "
                   "MIST's global positions or Fiji's TileConfiguration");
}

/// Whether the mark in this number could equally separate thousands, as in "1,234".
bool could_be_grouped(std::string_view number) {
  if (number.starts_with('-')) number.remove_prefix(1);
  const std::size_t mark = number.find_first_of(",.");
  return mark >= 1 && mark <= 3 && number.size() == mark + 4 && number[0] != '0';
}

/// Whether positions have a decimal comma. Where commas separate fields, a spreadsheet quotes it.
bool has_decimal_comma(const Table& table) {
  const auto has_comma = [](const Row& row) { return (row.x + row.y).find(',') != std::string::npos; };
  if (table.delimiter == ',' && std::ranges::none_of(table.rows, has_comma)) return false;
  std::string marks;
  std::string doubtful;
  bool settled = false;
  for (const Row& row : table.rows) {
    for (const std::string& number : {row.x, row.y}) {
      for (const char mark : {',', '.'}) {
        if (number.find(mark) == std::string::npos) continue;
        if (marks.find(mark) == std::string::npos) marks += mark;
        const std::string where = fmt::format("{}: '{}'", line_name(table.path, row.line), number);
        if (marks.size() == 2)
          throw InputError(where + " mixes commas and points; use one, as the decimal mark");
        settled = settled || !could_be_grouped(number);
        if (doubtful.empty()) doubtful = where;
      }
    }
  }
  if (!marks.empty() && !settled) {
    throw InputError(doubtful +
                     " could hold decimals or thousands; write it with no mark, or with more decimals");
  }
  return marks == ",";
}

}  // namespace

Listing list_csv(const std::string& path, const std::vector<std::string>& lines,
                 const std::string& stage_unit) {
  const Table table = read_table(path, lines);
  const Header& header = table.header;
  const bool decimal_comma = has_decimal_comma(table);
  Listing listing{std::string(kCsvFormat)};
  for (const Row& row : table.rows) {
    ListedTile entry{{row.file, ""}, line_name(path, row.line)};
    const auto text = [&](std::string number) {
      std::ranges::replace(number, '\n', ' ');
      if (decimal_comma) std::ranges::replace(number, ',', '.');
      return number;
    };
    const auto length = [&](const std::string& number, const Column& column, const char* what) {
      const std::string& unit = column.unit.empty() ? stage_unit : column.unit;
      return *to_length(require_number(text(number), entry.where, what), unit.empty() ? "pixel" : unit);
    };
    if (!row.series.empty()) entry.name.series = require_whole(text(row.series), entry.where, "series");
    if (header.row) {
      entry.cell = {require_whole(text(row.row), entry.where, "row"),
                    require_whole(text(row.col), entry.where, "col")};
    }
    if (header.x) entry.stage = {length(row.x, *header.x, "x"), length(row.y, *header.y, "y")};
    listing.entries.push_back(std::move(entry));
  }
  return listing;
}

}  // namespace subpix::io
