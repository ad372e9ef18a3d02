#include "core/normalised.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "core/parallel.h"
#include "core/ranked.h"
#include "core/samples.h"

namespace subpix {
namespace {

// A pedestal of this many times the texture's range takes 10 of a float's 24 bits.
constexpr double kMostPedestal = 1024;
// A pedestal of this many ranges is left in place, which keeps the image positive for the logarithmic
// prefilter.
constexpr double kKeptPedestal = 32;
// Between these magnitudes, sums of fourth powers fit in a float, with room for bright targets.
constexpr double kLeastMagnitude = 0x1p-16;
constexpr double kMostMagnitude = 0x1p20;

/// Calls `visit(row, col, value)` for each sample of the area, with NaN for what is missing.
template <class Visit>
void for_each_sample(const ImageSource& source, const Rect& area, Visit visit) {
  constexpr Index kBufferSamples = Index{1} << 15;
  const auto no_data = no_data_of<double>(source.info());
  const Index most = std::clamp<Index>(kBufferSamples / area.cols, 1, area.rows);
  with_sample_type(source.info().type, [&]<class Sample>(Sample /*type*/) {
    std::vector<Sample> samples(most * area.cols);
    for (Index top = 0; top < area.rows; top += most) {
      const Index rows = std::min(most, area.rows - top);
      source.read({area.row + top, area.col, rows, area.cols}, samples.data(),
                  area.cols * Index{sizeof(Sample)});
      for (Index y = 0; y < rows; ++y) {
        for (Index x = 0; x < area.cols; ++x) visit(top + y, x, decode(samples[y * area.cols + x], no_data));
      }
    }
  });
}

/// Returns values, or moduli, from `count` by `count` patches. Runs of a constant are left out, since they
/// may be fill.
std::vector<double> sample_patches(const ImageSource& source, Index count) {
  constexpr Size kPatch{8, 64};
  const Size size = source.info().size;
  const Size patch{std::min(kPatch.rows, size.rows), std::min(kPatch.cols, size.cols)};
  const Size patches{std::min(count, size.rows / patch.rows), std::min(count, size.cols / patch.cols)};
  std::vector<std::vector<double>> by_patch(patches.area());
  // In a compressed file, each patch costs a whole chunk.
  parallel_each(patches.area(), [&](Index k) {
    const Rect area{(2 * (k / patches.cols) + 1) * (size.rows - patch.rows) / (2 * patches.rows),
                    (2 * (k % patches.cols) + 1) * (size.cols - patch.cols) / (2 * patches.cols), patch.rows,
                    patch.cols};
    std::vector<double>& own = by_patch[k];
    tbb::this_task_arena::isolate([&] {
      for_each_sample(source, area, [&]<class Value>(Index /*row*/, Index /*col*/, Value sample) {
        if constexpr (kIsComplex<Value>) {
          own.push_back(std::hypot(sample.real, sample.imag));
        } else {
          own.push_back(sample);
        }
      });
    });
  });
  std::vector<double> values;
  for (const std::vector<double>& own : by_patch) {
    for (std::size_t i = 1; i + 1 < own.size(); ++i) {
      if (std::isfinite(own[i]) && own[i] != own[i - 1] && own[i] != own[i + 1]) values.push_back(own[i]);
    }
  }
  return values;
}

struct Levels {
  double least = 0;
  double middle = 0;
  double most = 0;
  /// The spread of all but the outer hundredth of the values. It is 0 for moduli, which have no pedestal.
  double range = 0;

  [[nodiscard]] Levels changed(double pedestal, double gain) const {
    return {(least - pedestal) * gain, (middle - pedestal) * gain, (most - pedestal) * gain, range * gain};
  }
  [[nodiscard]] bool has_pedestal() const { return range > 0 && std::abs(middle) > kMostPedestal * range; }

  /// A faint image is judged by its peak, so that no gain makes sparse bright spots overflow.
  [[nodiscard]] double magnitude() const {
    const double usual = std::max(std::abs(middle), range);
    return usual >= kLeastMagnitude ? usual : std::min(std::max(-least, most), 1.0);
  }
  [[nodiscard]] bool suits_floats() const {
    return !has_pedestal() && magnitude() >= kLeastMagnitude && magnitude() <= kMostMagnitude;
  }
};

/// The levels in `patches` by `patches` patches of the image, or nothing if they hold too little texture.
std::optional<Levels> levels_of(const ImageSource& source, Index patches) {
  constexpr Index kLeastValues = 32;
  std::vector<double> values = sample_patches(source, patches);
  const Index count = std::ssize(values);
  if (count < kLeastValues) return std::nullopt;
  const auto [least, most] = std::ranges::minmax(values);
  const double range = is_complex(source.info().type)
                           ? 0
                           : ranked(values, count - 1 - count / 200) - ranked(values, count / 200);
  const Levels levels{least, ranked(values, count / 2), most, range};
  return std::isnormal(levels.magnitude()) ? std::optional(levels) : std::nullopt;
}

}  // namespace

Normalised::Normalised(const ImageSource& source, const Normalised* partner, int threads)
    : source_(source),
      info_{source.info().size,
            is_complex(source.info().type) ? SampleType::complex64 : SampleType::float32,
            {}} {
  if (!is_double(source.info().type) && source.info().type != info_.type)
    return;  // Integers always suit floats.
  // A few patches show that most images are safe. Many more are read before an image is changed.
  const std::optional<Levels> levels = tbb::task_arena(threads).execute([&] {
    const std::optional<Levels> few = levels_of(source, 3);
    return few && few->suits_floats() ? few : levels_of(source, 16);
  });
  if (!levels || levels->suits_floats()) return;
  if (partner != nullptr && partner->change_ && partner->info_.type == info_.type) {
    const Levels changed = levels->changed(partner->change_->pedestal, partner->change_->gain);
    if (changed.suits_floats() && std::signbit(changed.middle) == std::signbit(levels->middle))
      change_ = partner->change_;
    if (change_) return;
  }
  const double pedestal = levels->has_pedestal() ? levels->middle - kKeptPedestal * levels->range : 0;
  change_ = {pedestal, std::ldexp(1.0, -std::ilogb(levels->changed(pedestal, 1).magnitude()))};
}

void Normalised::read(const Rect& area, void* out, Index row_bytes) const {
  if (area.empty()) return;
  const Change change = *change_;
  for_each_sample(source_, area, [&]<class Value>(Index row, Index col, Value sample) {
    const auto put = [&](auto value) {
      std::memcpy(static_cast<char*>(out) + row * row_bytes + col * sizeof value, &value, sizeof value);
    };
    if constexpr (kIsComplex<Value>) {
      put(Complex<float>{static_cast<float>(sample.real * change.gain),
                         static_cast<float>(sample.imag * change.gain)});
    } else {
      put(static_cast<float>((sample - change.pedestal) * change.gain));
    }
  });
}

}  // namespace subpix
