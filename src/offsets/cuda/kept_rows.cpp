#include "offsets/cuda/kept_rows.h"

#include <algorithm>

#include "core/gpu.h"
#include "core/samples.h"

namespace subpix::offsets::cuda {
namespace {

/// Later sweeps search further and with larger windows, so this many more rows are kept above and below.
constexpr Index kSpareRows = 512;

Size kept_size(const ImageSource& source, Index rows) {
  const Size size = source.info().size;
  return {std::min(rows + 2 * kSpareRows, size.rows), size.cols};
}

/// The parts of these areas that lie outside `hole`.
std::vector<Rect> without(const std::vector<Rect>& areas, const Rect& hole) {
  std::vector<Rect> left;
  for (const Rect& area : areas) {
    const Rect both = overlap(area, hole);
    if (both.empty()) {
      left.push_back(area);
      continue;
    }
    for (const Rect& part : {between(area.row, area.col, both.row, area.end_col()),
                             between(both.end_row(), area.col, area.end_row(), area.end_col()),
                             between(both.row, area.col, both.end_row(), both.col),
                             between(both.row, both.end_col(), both.end_row(), area.end_col())}) {
      if (!part.empty()) left.push_back(part);
    }
  }
  return left;
}

}  // namespace

Index KeptRows::bytes(const ImageSource* source, Index rows) {
  if (source == nullptr || rows == 0 || gpu::holds(*source)) return 0;
  return kept_size(*source, rows).area() * sample_bytes(source->info().type);
}

void KeptRows::keep(const ImageSource* source, Index rows) {
  source_ = bytes(source, rows) > 0 ? source : nullptr;
  held_.clear();
  if (source_ != nullptr) rows_ = whole(kept_size(*source, rows));
}

std::optional<subpix::cuda::DeviceImage> KeptRows::fetch(const ImageSource& source, const Rect& area,
                                                         subpix::cuda::Uploader& uploader,
                                                         cudaStream_t stream) {
  // Each area is compared with all that are held, so their number is bounded.
  constexpr std::size_t kMostAreas = 1024;

  if (&source != source_) return {};
  const ImageInfo& info = source.info();
  if (held_.empty()) rows_.row = std::clamp<Index>(area.row - kSpareRows, 0, info.size.rows - rows_.rows);
  if (!contains(rows_, area)) return {};
  std::vector<Rect> missing{area};
  for (const Rect& held : held_) missing = without(missing, held);
  if (!missing.empty() && held_.size() == kMostAreas) return {};

  const Index bytes = sample_bytes(info.type);
  const Index pitch = rows_.cols * bytes;
  char* first = memory_.reserve(rows_.rows * pitch);
  const auto corner = [&](const Rect& part) {
    return first + (part.row - rows_.row) * pitch + part.col * bytes;
  };
  for (const Rect& part : missing) uploader.send(source, part, corner(part), pitch, stream);
  if (!missing.empty()) held_.push_back(area);
  return subpix::cuda::DeviceImage{corner(area), pitch, area, info.type, no_data_of(info)};
}

}  // namespace subpix::offsets::cuda
