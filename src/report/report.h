// What a report holds. The page and the preview both draw it, and neither knows any job.
// Positions are in the pixels of the job's own grid, whose centres lie at integers.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "report/palette.h"
#include "report/verdict.h"
#include "subpix/seam.h"

namespace subpix::report {

/// Where the cells of a picture or a map lie.
struct Lattice {
  Size count;
  Point first;  ///< The centre of the first cell.
  Size step;
};

struct Picture {
  Lattice lattice;
  std::vector<std::vector<std::uint8_t>> colours;  ///< Grey, or red, green and blue.
  std::vector<std::uint8_t> known;                 ///< 1, or 0 for no data.
};

/// Values beyond the limits take the end colours.
struct Scale {
  Palette palette = Palette::amount;
  double low = 0;
  double high = 1;
};

struct Category {
  std::string name;
  std::string meaning;
  Colour colour;
  Index count = 0;
};

struct Map {
  std::string name;
  std::string unit;
  Lattice lattice;
  std::vector<float> values;  ///< NaN for no data.
  Scale scale{};
  std::optional<Scale> about_median{};  ///< Shows the detail beside a large common offset.
  std::vector<Category> categories{};   ///< If there are any, the values count them, and the scale is unused.
};

using PictureRef = std::shared_ptr<const Picture>;
using MapRef = std::shared_ptr<const Map>;

struct Arrows {
  MapRef down;
  MapRef across;
  double longest = 1;  ///< The offset, in pixels, of an arrow that reaches the next one.
};

/// A seam, drawn along the middle of its overlap.
struct Mark {
  Point from;
  Point to;
  SeamStatus status = SeamStatus::inferred;
  double score = 0;
  double residual = 0;  ///< Pixels.
  std::string tiles;
};

struct Marks {
  std::vector<Mark> seams;
  Scale score;
  Scale residual;
  bool by_residual = false;  ///< Which of the two is shown first.
};

struct Panel {
  std::string title;
  Rect extent;
  /// One lies beneath the rest. Two are compared, and have names.
  std::vector<PictureRef> pictures{};
  std::vector<std::string> names{};
  MapRef map{};
  std::optional<Arrows> arrows{};
  std::optional<Marks> marks{};
  std::vector<MapRef> readout{};  ///< Their values are shown under the pointer; by default the map's.
  std::string note{};
  bool side_by_side =
      false;  ///< Whether its two pictures are neighbours, each shown alone beyond their overlap.
};

struct Series {
  std::string name;
  Colour colour;
  std::vector<double> x;  ///< Empty in a histogram.
  std::vector<double> y;
};

/// A scatter plot, or a histogram whose bins divide the x range evenly.
struct Chart {
  std::string title;
  std::string x_label;
  std::string y_label;
  std::array<double, 2> x_range{};
  std::array<double, 2> y_range{};
  std::vector<Series> series{};
  std::string note{};
};

/// Its panels zoom together wherever their extents are equal.
struct Section {
  std::string title;
  std::string caption;
  std::vector<Panel> panels{};
  std::vector<Chart> charts{};
  int columns = 2;       ///< For square panels; the page adapts it to their shape.
  bool overlay = false;  ///< Whether two pictures are first shown in two colours, and not swiped.
};

struct Report {
  std::string title;
  Verdict verdict;
  std::vector<Section> sections;
  std::optional<double> pixel_metres;  ///< Across, for a scale bar.
  Panel preview;

  Facts figures;
  std::string command;
  Facts run;
  Facts options;
};

}  // namespace subpix::report
