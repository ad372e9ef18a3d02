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
#include "subpix/report/verdict.h"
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
  std::vector<std::vector<std::uint8_t>> colours;  ///< There is one plane of grey, or red, green and blue.
  std::vector<std::uint8_t> known;                 ///< A cell is 1 here, or 0 if it has no data.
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
  std::vector<float> values;  ///< A cell with no data is NaN.
  Scale scale{};
  std::optional<Scale> about_median{};  ///< This second scale shows the detail beside a large common offset.
  /// If there are categories, each value is an index into them, and the scale is unused.
  std::vector<Category> categories{};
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
  double residual = 0;  ///< The residual is in pixels.
  std::string tiles;
};

struct Marks {
  std::vector<Mark> seams;
  Scale score;
  Scale residual;
  bool by_residual = false;  ///< The seams are first coloured by residual, and not by score.
};

struct Panel {
  std::string title;
  Rect extent;
  /// A single picture lies beneath the rest of the panel. Two are compared, and have names.
  std::vector<PictureRef> pictures{};
  std::vector<std::string> names{};
  MapRef map{};
  std::optional<Arrows> arrows{};
  std::optional<Marks> marks{};
  /// The maps whose values are shown under the pointer. By default that is `map` alone.
  std::vector<MapRef> readout{};
  std::string note{};
  /// The two pictures are neighbours, and each is shown alone beyond their overlap.
  bool side_by_side = false;
};

struct Series {
  std::string name;
  Colour colour;
  std::vector<double> x;  ///< A histogram has no x values.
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

/// A section's panels zoom together wherever their extents are equal.
struct Section {
  std::string title;
  std::string caption;
  std::vector<Panel> panels{};
  std::vector<Chart> charts{};
  int columns = 2;       ///< This count suits square panels. The page adapts it to their shape.
  bool overlay = false;  ///< Whether two pictures are first shown in two colours, and not swiped.
};

struct Report {
  std::string title;
  Verdict verdict;
  std::vector<Section> sections;
  std::optional<double> pixel_metres;  ///< The width of a pixel, for a scale bar.
  Panel preview;

  Facts figures;
  std::string command;
  Facts run;
  Facts options;
};

}  // namespace subpix::report
