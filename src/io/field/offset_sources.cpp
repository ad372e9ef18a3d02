// Offsets at any position in the reference, from a field file or from a raster with one for each pixel.
#include "io/field/offset_sources.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <gdal_priv.h>
#include "dsp/nearest_fill.h"
#include "io/field/field_format.h"
#include "io/formats/isce.h"
#include "io/gdal_support.h"
#include "io/metadata/georeference.h"
#include "io/raster/completeness.h"
#include "io/raster/files_behind.h"
#include "io/text_file.h"
#include "subpix/io/field_file.h"

namespace subpix::io {
namespace {

/// The two samples around a position on one axis, clamped to the axis. They are the same sample when the
/// position is whole, so a missing neighbour with no weight does not spoil the result.
struct Bracket {
  Bracket(double position, Index count) {
    const double clamped = std::fmin(std::fmax(position, 0), static_cast<double>(count - 1));
    low = static_cast<Index>(clamped);
    weight = clamped - low;
    high = weight > 0 ? low + 1 : low;
  }

  Index low;
  Index high;
  double weight;  ///< This is the weight of `high`.
};

template <class Value>
double bilinear(const Bracket& row, const Bracket& col, Value value) {
  const auto along = [&](Index i) {
    const double left = value(i, col.low);
    return left + col.weight * (value(i, col.high) - left);
  };
  const double top = along(row.low);
  return top + row.weight * (along(row.high) - top);
}

class FieldOffsets final : public OffsetSource {
 public:
  explicit FieldOffsets(FieldFile file) : grid_(file.header.grid) {
    const Offset shift = file.header.stable_shift;
    const Field field = with_surface(std::move(file));
    cells_.reserve(field.matches.size());
    for (const Match& match : field.matches)
      cells_.push_back({match.down + shift.down, match.across + shift.across});
    dsp::fill_from_nearest(cells_, grid_.count, grid_.step);
  }

  void sample(Point first, double spacing, std::span<Offset> out) const override {
    const Point origin = grid_.centre(0, 0);
    const Index cols = grid_.count.cols;
    const Bracket row((first.row - origin.row) / grid_.step.rows, grid_.count.rows);
    for (Index k = 0; k < std::ssize(out); ++k) {
      const Bracket col((first.col + k * spacing - origin.col) / grid_.step.cols, cols);
      out[k] = {bilinear(row, col, [&](Index i, Index j) { return cells_[i * cols + j].down; }),
                bilinear(row, col, [&](Index i, Index j) { return cells_[i * cols + j].across; })};
    }
  }

 private:
  Grid grid_;
  std::vector<Offset> cells_;
};

struct OffsetContents {
  Frame frame;  ///< For a field, this is the frame of its reference.
  int bands;
  bool field;
};

OffsetContents contents_of(const Input& input) {
  const auto of_field = [&](const FieldHeader& header, std::vector<std::string> files, int bands) {
    return OffsetContents{
        {input.name, header.reference_size, header.georeference, std::move(files)}, bands, true};
  };
  if (const auto& file = input.field)
    return of_field(file->header, {}, std::ssize(match_bands(file->header)) + std::ssize(file->derived));
  if (const auto& array = input.array)
    return {{input.name, array->size, array->georeference, {}}, static_cast<int>(array->bands.size()), false};
  const GdalErrors ignored;
  const Dataset dataset = open_complete(name_for_gdal(input.name));
  if (is_field(*dataset))
    return of_field(read_header(input.name, *dataset), files_behind(*dataset), dataset->GetRasterCount());
  if (dataset->GetRasterCount() == 0) return {read_frame(input.name, *dataset), 0, false};
  const std::unique_ptr<Raster> raster = open_raster(input, {.band = 1});
  return {raster->frame(),
          std::max(dataset->GetRasterCount(), static_cast<int>(raster->picture_bands().size())), false};
}

void require_two_bands(const OffsetContents& contents) {
  if (contents.bands != 2) {
    throw InputError(fmt::format("{}: offsets must be a field or have two bands, down and across, not {}",
                                 contents.frame.name, contents.bands));
  }
}

std::unique_ptr<ImageSource> open_offset_band(const Input& input, int band) {
  return unpacked(open_raster(input, {.band = band}));
}

class RasterOffsets final : public OffsetSource {
 public:
  RasterOffsets(const Input& input, const OffsetContents& contents)
      : size_(contents.frame.size),
        down_(open_offset_band(input, 1)),
        across_(open_offset_band(input, contents.bands)) {}

  void sample(Point first, double spacing, std::span<Offset> out) const override {
    if (out.empty()) return;
    const auto column = [&](Index k) { return Bracket(first.col + k * spacing, size_.cols); };
    const Bracket row(first.row, size_.rows);
    const Bracket begin = column(0);
    const Bracket end = column(std::ssize(out) - 1);
    const Index left = std::min(begin.low, end.low);
    const Rect area{row.low, left, row.high - row.low + 1, std::max(begin.high, end.high) - left + 1};
    const std::vector<double> down = read_numbers(*down_, area);
    const std::vector<double> across = read_numbers(*across_, area);

    const auto interpolate = [&](const std::vector<double>& values, const Bracket& col) {
      return bilinear(row, col,
                      [&](Index i, Index j) { return values[(i - area.row) * area.cols + j - left]; });
    };
    for (Index k = 0; k < std::ssize(out); ++k) {
      const Bracket col = column(k);
      out[k] = {interpolate(down, col), interpolate(across, col)};
      if (std::isnan(out[k].down) || std::isnan(out[k].across)) out[k] = {std::nan(""), std::nan("")};
    }
  }

 private:
  Size size_;
  std::unique_ptr<ImageSource> down_;
  std::unique_ptr<ImageSource> across_;
};

/// The rows at which the bursts of a field's reference begin, which the run that measured it noted.
std::vector<Index> seams_of(const FieldHeader& header) {
  std::vector<Index> seams;
  for (const auto& [name, value] : header.notes) {
    if (name != "CHOSEN_SEAMS") continue;
    for (const std::string_view row : split_trimmed(value, ','))
      seams.push_back(std::clamp<Index>(require_whole(row, name, "a row"), 0, header.reference_size.rows));
  }
  return seams;
}

}  // namespace

WarpFile::WarpFile(const Input& input) {
  if (const OffsetContents contents = contents_of(input); !contents.field) {
    require_two_bands(contents);
    down_ = open_offset_band(input, 1);
    across_ = open_offset_band(input, 2);
    warp_ = {.down = down_.get(), .across = across_.get()};
    return;
  }
  FieldFile file = read_field(input);
  header_ = file.header;
  try {
    warp_ = field_.emplace(with_surface(std::move(file)), header_->origin_shift, seams_of(*header_)).warp();
  } catch (const InputError& error) {
    throw InputError(input.name + ": " + error.what());
  }
}

Frame offsets_frame(const Input& input) {
  return contents_of(input).frame;
}

std::optional<FieldHeader> offsets_header(const Input& input) {
  if (input.field) return input.field->header;
  if (input.array) return std::nullopt;
  const GdalErrors ignored;
  const Dataset dataset = open_complete(name_for_gdal(input.name));
  return is_field(*dataset) ? std::optional(read_header(input.name, *dataset)) : std::nullopt;
}

std::unique_ptr<OffsetSource> open_offsets(const Input& input, Size reference) {
  const OffsetContents contents = contents_of(input);
  if (!contents.field) require_two_bands(contents);
  if (const Size size = contents.frame.size; size != reference) {
    throw InputError(fmt::format("{}: holds offsets for an image of {}x{}, not {}x{}", input.name, size.rows,
                                 size.cols, reference.rows, reference.cols));
  }
  if (contents.field) return std::make_unique<FieldOffsets>(read_field(input));
  return std::make_unique<RasterOffsets>(input, contents);
}

std::unique_ptr<OffsetSource> open_search(const Input& input, Size reference) {
  const OffsetContents contents = contents_of(input);
  if (contents.bands != 1 && contents.bands != 2) {
    throw InputError(fmt::format("{}: reaches must have one band, or two for down and across, not {}",
                                 input.name, contents.bands));
  }
  if (const Size size = contents.frame.size; size != reference) {
    throw InputError(fmt::format("{}: is {}x{}, but the reference is {}x{}", input.name, size.rows, size.cols,
                                 reference.rows, reference.cols));
  }
  return std::make_unique<RasterOffsets>(input, contents);
}

}  // namespace subpix::io
