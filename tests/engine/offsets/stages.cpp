#include "engine/offsets/stages.h"

#include "dsp/cpu/correlate.h"
#include "offsets/cpu/conditioner.h"

#ifdef SUBPIX_HAS_CUDA
#include "offsets/cuda/kernels.h"
#endif

namespace subpix::test::stages {
namespace {

twin::Values copied(const Plane<float>& plane, const Rect& area) {
  twin::Values out(area);
  out.image.edit(whole(area.size()),
                 [&](double& value, Index i, Index j) { value = *plane.at(area.row + i, area.col + j); });
  return out;
}

/// The values in single precision, with a spare row, since kernels read a vector past the end of one.
Image<float> narrowed(const twin::Values& values) {
  Image<float> out({values.area.rows + 1, values.area.cols});
  std::copy(values.image.pixels.begin(), values.image.pixels.end(), out.pixels.begin());
  return out;
}

CellSums search_on_cpu(Correlator correlator, const Plane<float>& reference, const Plane<float>& secondary,
                       const offsets::Cell& cell, Size search, CellSums out) {
  using namespace dsp::cpu;
  FftCorrelator fft(cell.chip(search).size());
  Patch pattern(fft.padded());
  Patch chip(fft.padded());
  // What an earlier, larger cell left in the patches must not matter.
  pattern.assign(secondary, cell.chip(search), 0, Patch::Gaps::keep);

  const Mean chip_mean = mean(secondary, cell.chip(search));
  out.levels.pattern_mean = mean(reference, cell.pattern()).value;
  out.levels.chip_level = chip_mean.value;
  out.levels.chip_has_gaps = chip_mean.count < cell.chip(search).area();
  pattern.assign(reference, cell.pattern(), out.levels.pattern_mean, Patch::Gaps::keep);
  chip.assign(secondary, cell.chip(search), chip_mean.value, Patch::Gaps::zero);
  out.levels.pattern_squares = moments(pattern).squares;
  if (correlator == Correlator::fft) {
    fft.correlate(pattern, chip, out.cross.data());
  } else {
    correlate_direct(pattern, chip, out.cross.data());
  }
  Buffer<float> scratch;
  box_sums(chip, pattern.size(), out.sums.data(), out.squares.data(), scratch);
  return out;
}

#ifdef SUBPIX_HAS_CUDA
twin::Values downloaded(Plane<float> plane, const Rect& area) {
  std::vector<float> host(plane.area.rows * plane.pitch);
  cuda::download(plane.data, std::ssize(host), host.data(), nullptr);
  plane.data = host.data();
  return copied(plane, area);
}

CellSums search_on_gpu(Correlator correlator, Plane<float> reference, Plane<float> secondary,
                       const offsets::Cell& cell, Size search, CellSums out) {
  cuda::DeviceBuffer<float> planes[2];
  cuda::DeviceBuffer<float> surfaces;
  cuda::DeviceBuffer<offsets::Cell> cells;
  cuda::DeviceBuffer<offsets::CellLevels> levels;
  reference.data = planes[0].upload(reference.data, reference.area.area(), nullptr);
  secondary.data = planes[1].upload(secondary.data, secondary.area.area(), nullptr);
  const Index floats = std::ssize(out.cross);
  const offsets::CellStore store{levels.reserve(1), surfaces.reserve(3 * floats), floats, 1, 1};
  const offsets::cuda::CellBatch batch{cells.upload(&cell, 1, nullptr), store, reference, secondary, search,
                                       cell.chip(search).size()};
  offsets::cuda::FftCorrelator fft;
  offsets::cuda::sum_boxes(batch, nullptr);
  if (correlator == Correlator::fft) {
    fft.correlate(batch, nullptr);
  } else {
    offsets::cuda::correlate_direct(batch, nullptr);
  }
  cuda::download(store.levels, 1, &out.levels, nullptr);
  cuda::download(store.cross(0), floats, out.cross.data(), nullptr);
  cuda::download(store.sums(0), floats, out.sums.data(), nullptr);
  cuda::download(store.squares(0), floats, out.squares.data(), nullptr);
  return out;
}
#endif

}  // namespace

twin::Planes condition([[maybe_unused]] bool on_gpu, const ImageView& image, const Rect& area,
                       const offsets::Prefilters& filters) {
  const offsets::Input input{&image, {32, is_complex(image.info().type)}, filters};
  const offsets::Footprint footprint = offsets::footprint(area, image.info(), input.fill, filters.margin());
#ifdef SUBPIX_HAS_CUDA
  if (on_gpu) {
    cuda::Uploader uploader(0, 2);
    cuda::DeviceBuffer<char> samples;
    offsets::cuda::Conditioner conditioner;
    const offsets::Planes planes =
        conditioner.run(input, uploader.fetch(image, footprint.input, samples, nullptr), {}, footprint.planes,
                        offsets::half_sample_filter(), nullptr);
    return {downloaded(planes.coarse, area), downloaded(planes.fine, offsets::doubled(area))};
  }
#endif
  offsets::cpu::Conditioner conditioner;
  conditioner.load(input, footprint, offsets::half_sample_filter());
  conditioner.prepare(area);
  return {copied(conditioner.planes().coarse, area),
          copied(conditioner.planes().fine, offsets::doubled(area))};
}

CellSums search([[maybe_unused]] bool on_gpu, Correlator correlator, const twin::Values& reference,
                const twin::Values& secondary, const offsets::Cell& cell, Size search) {
  Image<float> pixels[2]{narrowed(reference), narrowed(secondary)};
  const Plane<float> first{pixels[0].pixels.data(), reference.area.cols, reference.area};
  const Plane<float> second{pixels[1].pixels.data(), secondary.area.cols, secondary.area};
  const std::vector<float> blank((2 * search.rows + 1) * (2 * search.cols + 1) + 2 * kMaxLanes, kNan);
  const CellSums out{{}, blank, blank, blank};
#ifdef SUBPIX_HAS_CUDA
  if (on_gpu) return search_on_gpu(correlator, first, second, cell, search, out);
#endif
  return search_on_cpu(correlator, first, second, cell, search, out);
}

}  // namespace subpix::test::stages
