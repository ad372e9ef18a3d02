// Interpolation kernels, and sampling and oversampling arrays with them. See docs/resampling.md.
#pragma once

#include <complex>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "subpix/execution.h"
#include "subpix/image.h"
#include "subpix/interpolate.h"

namespace subpix {

enum class KernelType : std::uint8_t {
  optimal,  ///< The least squared error on a flat spectrum, among kernels whose weights sum to 1.
  nearest,
  bilinear,
  bicubic,
  spline,  ///< The natural cubic spline through the taps, which are centred on the position.
  sinc,    ///< A sinc under a raised cosine, read from a table. The defaults are ISCE3's.
};

/// The enumerator's name.
[[nodiscard]] std::string_view to_string(KernelType type);

struct SincOptions {
  int phases = 8192;    ///< The number of rows in the table. A position takes the row at or before it.
  double beta = 1;      ///< The cut-off, as a share of the sampling limit; above 0, up to 1.
  double pedestal = 0;  ///< The window's height at its ends, from 0 (Hann) to 1 (none).
  /// Your own weights, used as they are: a row of `taps` for each phase. If it is not empty, the other three
  /// options are ignored.
  std::vector<double> table{};
};

struct KernelOptions {
  KernelType type = KernelType::optimal;
  /// The number of taps on each axis: 4 to 32 for optimal, 3 to 20 for spline, 2 to 32 for sinc. 0 means 6
  /// for spline, else 8. The other kernels have their own number.
  int taps = 0;
  SincOptions sinc{};
};

/// One axis's weights. It is immutable, so threads may share it.
class Kernel {
 public:
  static constexpr double kUsualBandwidth = 0.8;

  /// `bandwidth` is the share of the sampling rate that the spectrum fills, above 0 and up to 1; only the
  /// optimal kernel uses it. Throws OptionError if a value is out of range.
  explicit Kernel(const KernelOptions& options = {}, double bandwidth = kUsualBandwidth);

  [[nodiscard]] int taps() const { return taps_; }

  /// The coefficients that view() points to. To use the kernel on a GPU, copy these there and point the view
  /// at the copy.
  template <std::floating_point Real>
  [[nodiscard]] std::span<const Real> coefficients() const {
    if constexpr (std::is_same_v<Real, float>) {
      return single_;
    } else {
      return double_;
    }
  }

  /// The kernel in the form that interpolate() takes. It is valid while this object lives.
  template <std::floating_point Real>
  [[nodiscard]] Piecewise<Real> view() const {
    return {coefficients<Real>().data(), taps_, pieces_, terms_[std::is_same_v<Real, float> ? 0 : 1]};
  }

 private:
  int taps_ = 0;
  int pieces_ = 1;
  int terms_[2]{};
  std::vector<float> single_;
  std::vector<double> double_;
};

/// The bandwidth on each axis for which the optimal kernel of `taps` errs least on this image, judged from
/// 16 patches with their carrier removed.
[[nodiscard]] Offset estimate_bandwidth(const ImageSource& image, int taps = 8,
                                        const Execution& execution = {});

// In these calls, all arrays lie in `memory`. The work is done there too, unless Execution asks for a GPU.
// T is float, double, or the std::complex of either. No concept says so, since GCC and Clang would then give
// these functions different names in the library.

/// Sets out[k] to the image's value at points[k].
template <class T>
void sample(const Samples<T>& image, const Kernel& kernel, std::span<const Point> points, T* out,
            const LocalCarrier<double>& carrier = {}, Memory memory = Memory::host,
            const Execution& execution = {});

/// `count` images of one size, packed one after another.
template <class T>
struct Batch {
  const T* data;
  Size size;
  Index count = 1;
};

/// Writes images `factor` times as large on each axis, in which pixel (r, c) is the input at (r, c) / factor.
template <class T>
void oversample(const Batch<T>& in, int factor, const Kernel& kernel, T* out, Memory memory = Memory::host,
                const Execution& execution = {});

/// Does the same as oversample() by padding the spectrum with zeros, which is exact for periodic,
/// band-limited images of any size. A bin at the sampling limit is split between its two signs, so real
/// images stay real. A missing sample spoils its whole image.
template <class T>
void oversample_by_fft(const Batch<T>& in, int factor, T* out, Memory memory = Memory::host,
                       const Execution& execution = {});

}  // namespace subpix
