// Tabulates the carrier that a swath describes, in the cells that the back ends read.
#include "resample/estimates.h"

#include <algorithm>

#include "bursts/swath.h"

namespace subpix::resample {

std::vector<CarrierCell> swath_carriers(const Swath& swath, Size image, std::span<const CarrierCell> found) {
  const Size cells = dsp::carrier_cells(whole(image), image).size();
  const std::vector<Index> seams = swath.seams();
  std::vector<CarrierCell> map;
  map.reserve((cells.rows + 1) * cells.cols);
  // A seam in the last row of cells needs one more row to follow it.
  for (Index i = 0; i <= cells.rows; ++i) {
    const Index top = i * dsp::kCarrierRows;
    const Index middle = top + dsp::kCarrierRows / 2;
    const auto near = std::ranges::lower_bound(seams, middle - dsp::kCarrierRows);
    const bool has_seam = near != seams.end() && *near < middle + dsp::kCarrierRows;
    const Burst* burst = swath.bursts.empty()
                             ? nullptr
                             : &swath.bursts[bursts::burst_of(swath.bursts, static_cast<double>(top))];
    for (Index j = 0; j < cells.cols; ++j) {
      const Index col = (j * dsp::kCarrierCols + std::min((j + 1) * dsp::kCarrierCols, image.cols)) / 2;
      const Point at{static_cast<double>(middle), static_cast<double>(col)};
      map.push_back({static_cast<float>(burst != nullptr ? burst->centroid_at(at) : swath.table.at(at)),
                     static_cast<float>(burst != nullptr ? burst->rate_at(at.col) : 0),
                     found.empty() ? 0 : found[std::min(i, cells.rows - 1) * cells.cols + j].across,
                     has_seam ? static_cast<int>(*near - top) : CarrierCell::kNoSeam});
    }
  }
  return map;
}

}  // namespace subpix::resample
