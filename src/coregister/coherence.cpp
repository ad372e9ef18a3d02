#include "coregister/coherence.h"

#include <tbb/task_arena.h>

#include <cmath>
#include <complex>
#include <cstring>

#include "core/parallel.h"
#include "core/rect.h"

namespace subpix {
namespace {

constexpr Index kBox = kCoherenceBox;

// This many bands of boxes cover the scene, and give the mean to about 0.002.
constexpr Index kMostBands = 64;

}  // namespace

double box_coherence(const dsp::cpu::Tile& first, const dsp::cpu::Tile& second, Index col) {
  std::complex<double> product;
  double powers[2]{};
  for (Index y = 0; y < kBox; ++y) {
    for (Index x = col; x < col + kBox; ++x) {
      const auto sample = [&](const dsp::cpu::Tile& tile) {
        const Index k = y * tile.real().pitch + x;
        return std::complex<double>(tile.real().data[k], tile.imag().data[k]);
      };
      if (std::isnan(sample(first).real() + sample(second).real())) return NAN;
      product += sample(first) * std::conj(sample(second));
      powers[0] += std::norm(sample(first));
      powers[1] += std::norm(sample(second));
    }
  }
  return std::abs(product) / std::sqrt(powers[0] * powers[1]);
}

CoherenceMeter::CoherenceMeter(const ImageSource& reference, const ImageSource& secondary,
                               Offset origin_shift, ImageSink& next)
    : reference_(reference),
      secondary_(secondary),
      shift_{std::llround(origin_shift.down), std::llround(origin_shift.across)},
      next_(next),
      period_(std::max(reference.info().size.rows / kMostBands, kBox)),
      band_(kBox * reference.info().size.cols * sample_bytes(resampled_type(secondary.info().type))) {
  const ImageSource* earlier = next.kept();
  std::vector<std::byte> samples(band_.size() / kBox);
  for (Index row = 0; earlier != nullptr && row < earlier->info().size.rows; ++row) {
    if (row % period_ >= kBox) continue;
    earlier->read({row, 0, 1, earlier->info().size.cols}, samples.data(), std::ssize(samples));
    take_row(row, samples.data());
  }
}

void CoherenceMeter::write(Index first_row, Index rows, const void* samples) {
  // Strips are written one at a time, so measuring must not make the next one wait.
  tbb::this_task_arena::isolate([&] {
    parallel_each(2, [&](Index task) {
      if (task == 0) return next_.write(first_row, rows, samples);
      for (Index y = 0; y < rows; ++y)
        take_row(first_row + y, static_cast<const std::byte*>(samples) + y * (std::ssize(band_) / kBox));
    });
  });
}

void CoherenceMeter::take_row(Index row, const void* samples) {
  const Index row_bytes = std::ssize(band_) / kBox;
  const Index within = row % period_;
  if (within >= kBox) return;
  std::memcpy(&band_[within * row_bytes], samples, row_bytes);
  if (within == kBox - 1) tbb::this_task_arena::isolate([&] { measure_band(row - within); });
}

void CoherenceMeter::measure_band(Index top) {
  const Index cols = reference_.info().size.cols;
  const Rect area =
      overlap({top, 0, kBox, cols}, moved(whole(secondary_.info().size), -shift_.row, -shift_.col));
  if (area.rows < kBox || area.cols < kBox) return;
  auto& [reference, before, after] = tiles_;
  reference.load(reference_, area);
  before.load(secondary_, moved(area, shift_.row, shift_.col));
  after.load(ImageView(band_.data(), {{kBox, cols}, resampled_type(secondary_.info().type), {}}),
             moved(area, -top, 0));
  for (Index col = 0; col + kBox <= area.cols; col += kBox) {
    const Coherence own{box_coherence(reference, before, col), box_coherence(reference, after, col)};
    if (std::isnan(own.before + own.after)) continue;
    sums_ = {sums_.before + own.before, sums_.after + own.after};
    ++boxes_;
  }
}

std::optional<Coherence> CoherenceMeter::result() const {
  if (boxes_ == 0) return std::nullopt;
  return Coherence{sums_.before / static_cast<double>(boxes_), sums_.after / static_cast<double>(boxes_)};
}

}  // namespace subpix
