#include "bursts/view.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "bursts/swath.h"
#include "core/rect.h"
#include "core/samples.h"

namespace subpix::bursts {
namespace {

template <class Part>
void erase(std::byte* row, Index first, Index end, Part missing) {
  const Complex<Part> sample{missing, missing};
  for (Index x = first; x < end; ++x) std::memcpy(row + x * Index{sizeof sample}, &sample, sizeof sample);
}

}  // namespace

BurstView::BurstView(const ImageSource& source, Index top, Index rows, std::span<const Burst> bursts)
    : source_(source), top_(top), bursts_(bursts), info_(source.info()) {
  info_.size.rows = rows;
  if (bursts.empty() || info_.type != SampleType::complex_int16) return;
  // Integers have no NaN. Unless they declare a value of their own, one that only a saturated echo has
  // serves.
  constexpr double kLowest = std::numeric_limits<std::int16_t>::min();
  const double declared = info_.no_data.value_or(kLowest);
  info_.no_data = declared == std::round(declared) && std::abs(declared) < -kLowest ? declared : kLowest;
}

ColumnSpan BurstView::valid_in(Index row) const {
  const Burst& burst = bursts_[burst_of(bursts_, static_cast<double>(row))];
  if (row < burst.first_row || row >= burst.end_row()) return {};
  return burst.valid.empty() ? ColumnSpan{0, std::numeric_limits<std::int32_t>::max()}
                             : burst.valid[row - burst.first_row];
}

void BurstView::read(const Rect& area, void* out, Index row_bytes) const {
  source_.read(moved(area, top_, 0), out, row_bytes);
  for (Index y = 0; y < area.rows && !bursts_.empty(); ++y) {
    const ColumnSpan valid = valid_in(top_ + area.row + y);
    const Index first = std::clamp<Index>(valid.first - area.col, 0, area.cols);
    const Index end = std::clamp<Index>(valid.end - area.col, first, area.cols);
    std::byte* row = static_cast<std::byte*>(out) + y * row_bytes;
    const auto erase_sides = [&](auto missing) {
      erase(row, 0, first, missing);
      erase(row, end, area.cols, missing);
    };
    if (info_.type == SampleType::complex_int16) {
      erase_sides(static_cast<std::int16_t>(info_.no_data.value_or(0)));
    } else if (info_.type == SampleType::complex64) {
      erase_sides(std::numeric_limits<float>::quiet_NaN());
    } else {
      erase_sides(std::numeric_limits<double>::quiet_NaN());
    }
  }
}

}  // namespace subpix::bursts
