// Makes small scans whose pixels say which page they came from.
#pragma once

#include <ostream>

#include "io/files.h"
#include "subpix/io/scan_files.h"

namespace subpix {

inline void PrintTo(const Point& point, std::ostream* out) {
  *out << "(" << point.row << ", " << point.col << ")";
}

}  // namespace subpix

namespace subpix::io {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using Numbers = std::vector<int>;

struct TiffStyle {
  std::string description{};
  bool compressed = false;
  bool thumbnail = false;  ///< Adds a smaller page at the end.
  float resolution = 0;
};

/// Returns the first sample of one channel of every tile.
Numbers marks(const ScanFiles& scan, int channel = 0);
/// Returns the marks of a grid's tiles, row by row, with -1 for a cell that has none.
Numbers marks_by_cell(const ScanFiles& scan, Size grid);
std::vector<Point> stages(const ScanFiles& scan);
std::string contents(const std::string& file);

class Scans : public Files {
 protected:
  /// Writes a 16-bit TIFF of 6x8 pixels, in strips, with a constant page for each mark. Makes any folder it
  /// needs.
  std::string tiff(const std::string& name, const Numbers& pages, const TiffStyle& style = {});

  /// Opens `text` as a layout called "layout.txt".
  ScanFiles listed(std::string_view text, const ScanOptions& options = {});
  std::string refused(std::string_view text, const ScanOptions& options = {});
  /// Returns the message that refuses the layout of this name.
  std::string refused_file(const std::string& name, const ScanOptions& options = {});
};

}  // namespace subpix::io
