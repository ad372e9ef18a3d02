// Offsets at any position in the reference, from a field file or from a raster with one for each pixel.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "io/field_format.h"
#include "io/file_layout.h"
#include "io/georeference.h"

#include "dsp/nearest_fill.h"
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
  double weight;  ///< Of `high`.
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
  FieldOffsets(const std::string& path, GDALDataset& dataset, const FieldHeader& header)
      : grid_(header.grid) {
    const std::vector<float> down = read_band(path, dataset, "down");
    const std::vector<float> across = read_band(path, dataset, "across");
    cells_.reserve(down.size());
    for (std::size_t k = 0; k < down.size(); ++k)
      cells_.push_back({down[k] + header.stable_shift.down, across[k] + header.stable_shift.across});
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

void require_two_bands(const std::string& name, GDALDataset& dataset) {
  if (dataset.GetRasterCount() != 2) {
    throw InputError(fmt::format("{}: offsets must be a field or have two bands, down and across, not {}",
                                 name, dataset.GetRasterCount()));
  }
}

std::unique_ptr<ImageSource> open_offset_band(const std::string& name, int band) {
  return unpacked(open_raster(name, {.band = band}));
}

class RasterOffsets final : public OffsetSource {
 public:
  RasterOffsets(const std::string& name, GDALDataset& dataset)
      : size_(size_of(dataset)),
        down_(open_offset_band(name, 1)),
        across_(open_offset_band(name, dataset.GetRasterCount())) {}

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

}  // namespace

WarpFile::WarpFile(const std::string& name) {
  const GdalErrors ignored;
  const Dataset dataset = open_complete(name);
  if (!is_field(*dataset)) {
    require_two_bands(name, *dataset);
    down_ = open_offset_band(name, 1);
    across_ = open_offset_band(name, 2);
    warp_ = {.down = down_.get(), .across = across_.get()};
    return;
  }
  const FieldFile file = read_field(name);
  header_ = file.header;
  try {
    warp_ = field_.emplace(file.field, file.header.origin_shift).warp();
  } catch (const InputError& error) {
    throw InputError(name + ": " + error.what());
  }
}

Frame offsets_frame(const std::string& name) {
  const GdalErrors ignored;
  const Dataset dataset = open_complete(name);
  Frame frame = read_frame(name, *dataset);
  if (!is_field(*dataset)) return frame;
  const FieldHeader header = read_header(name, *dataset);
  frame.size = header.reference_size;
  frame.georeference = header.georeference;
  return frame;
}

std::unique_ptr<OffsetSource> open_offsets(const std::string& name, Size reference) {
  const GdalErrors ignored;
  const Dataset dataset = open_complete(name);
  const auto require_size = [&](Size size) {
    if (size == reference) return;
    throw InputError(fmt::format("{}: holds offsets for an image of {}x{}, not {}x{}", name, size.rows,
                                 size.cols, reference.rows, reference.cols));
  };

  if (is_field(*dataset)) {
    const FieldHeader header = read_header(name, *dataset);
    require_size(header.reference_size);
    return std::make_unique<FieldOffsets>(name, *dataset, header);
  }
  require_two_bands(name, *dataset);
  require_size(size_of(*dataset));
  return std::make_unique<RasterOffsets>(name, *dataset);
}

std::unique_ptr<OffsetSource> open_search(const std::string& name, Size reference) {
  const GdalErrors ignored;
  const Dataset dataset = open_complete(name);
  if (const int bands = dataset->GetRasterCount(); bands != 1 && bands != 2) {
    throw InputError(
        fmt::format("{}: reaches must have one band, or two for down and across, not {}", name, bands));
  }
  if (const Size size = size_of(*dataset); size != reference) {
    throw InputError(fmt::format("{}: is {}x{}, but the reference is {}x{}", name, size.rows, size.cols,
                                 reference.rows, reference.cols));
  }
  return std::make_unique<RasterOffsets>(name, *dataset);
}

}  // namespace subpix::io
