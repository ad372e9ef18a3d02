// Oversamples one axis and then the other. The filters are real, so every part of a sample is a line of its
// own, and two vectors of lines pass at once as one complex vector.
#include <tbb/enumerable_thread_specific.h>

#include <algorithm>
#include <numbers>

#include "core/parallel.h"
#include "core/rect.h"
#include "resample/arrays.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "resample/cpu/oversample.cpp"
#include <hwy/foreach_target.h>

#include "dsp/cpu/fft-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {
namespace {

/// Lines side by side: sample i of line k is at [i * kLines + k].
template <class Real>
constexpr Index kLines = 2 * kLanesOf<Real>;

template <class Real>
Strip<Real> as_strip(Real* lines) {
  return {lines, lines + kLanesOf<Real>, kLines<Real>};
}

/// Gives the samples that lie phase / factor past each of a line's own.
template <class Real>
class LineFilter {
 public:
  LineFilter(Index length, int factor, const Kernel* kernel)
      : length_(length),
        factor_(factor),
        kernel_(kernel),
        // A periodic convolution of any length fits within an FFT twice as long.
        plan_(kernel != nullptr                      ? 2
              : dsp::smooth_length(length) == length ? length
                                                     : dsp::smooth_length(2 * length - 1)) {
    for (int phase = 1; kernel == nullptr && phase < factor; ++phase) add_response(phase);
  }

  /// The number of rows of lines in each of the input, its spectrum and the output.
  [[nodiscard]] Index rows() const { return std::max(length_, plan_.length()); }
  [[nodiscard]] Index scratch() const { return fft_scratch<Real>(plan_.length()); }

  void begin(Real* in, Real* spectrum, Real* scratch) const {
    if (kernel_ != nullptr) return;
    std::fill(in + length_ * kLines<Real>, in + rows() * kLines<Real>, 0);
    fft_strip(plan_, as_strip(in), as_strip(spectrum), scratch);
  }

  void apply(int phase, Real* in, Real* spectrum, Real* out, Real* scratch) const {
    if (kernel_ != nullptr) return convolve(phase, as_strip(in), as_strip(out));
    const Complex<Real>* response = &responses_[(phase - 1) * plan_.length()];
    for (Index bin = 0; bin < plan_.length(); ++bin) {
      as_strip(out).put(bin, as_strip(spectrum).get(bin) *
                                 ComplexVec<Real>{splat(response[bin].real), splat(response[bin].imag)});
    }
    fft_strip(plan_, as_strip(out).swapped(), as_strip(out).swapped(), scratch);
  }

 private:
  /// Adds the frequency response for one phase. Padding the spectrum is a convolution with Dirichlet's
  /// kernel.
  void add_response(int phase) {
    const Index padded = plan_.length();
    const auto period = static_cast<double>(length_);
    std::vector<Real> memory(padded * kLines<Real> + scratch());
    for (Index lag = padded == length_ ? 0 : 1 - length_; lag < length_; ++lag) {
      const double angle =
          std::numbers::pi * (static_cast<double>(lag) + static_cast<double>(phase) / factor_);
      const double below = length_ % 2 == 0 ? std::tan(angle / period) : std::sin(angle / period);
      memory[(lag + padded) % padded * kLines<Real>] =
          static_cast<Real>(std::sin(angle) / (period * below * padded));
    }
    const Strip<Real> strip = as_strip(memory.data());
    fft_strip(plan_, strip, strip, &memory[padded * kLines<Real>]);
    for (Index bin = 0; bin < padded; ++bin)
      responses_.push_back({strip.real[bin * strip.pitch], strip.imag[bin * strip.pitch]});
  }

  void convolve(int phase, Strip<Real> in, Strip<Real> out) const {
    const int taps = kernel_->taps();
    const Place<Real> at = resample::oversampled_place<Real>(phase, factor_, taps);
    Real weights[Piecewise<Real>::kMaxTaps];
    for (int k = 0; k < taps; ++k) weights[k] = kernel_->view<Real>().weight(k, at.t);
    for (Index i = 0; i < length_; ++i) {
      const Index first = i + at.pixel - (taps - 1) / 2;
      const bool fits = first >= 0 && first + taps <= length_;
      const auto start = splat(fits ? 0 : std::numeric_limits<Real>::quiet_NaN());
      ComplexVec<Real> sum{start, start};
      for (int k = 0; fits && k < taps; ++k) sum = plus(sum, weights[k], in.get(first + k));
      out.put(i, sum);
    }
  }

  Index length_;
  int factor_;
  const Kernel* kernel_;
  dsp::FftPlan<Real> plan_;
  std::vector<Complex<Real>> responses_;
};

/// One axis of an array shaped [outer][length][inner].
template <class Real>
struct Pass {
  Index outer;
  Index length;
  Index inner;
  int factor;
  bool complex;
  LineFilter<Real> filter;

  void run_lines(Index first, const Real* in, Real* out, Buffer<Real>& memory) const {
    const Index count = std::min(kLines<Real>, outer * inner - first);
    const Index block = filter.rows() * kLines<Real>;
    Real* lines = memory.reserve(3 * block + filter.scratch());
    Real* spectrum = lines + block;
    Real* shifted = spectrum + block;
    Index from[kLines<Real>];
    Index to[kLines<Real>];
    for (Index k = 0; k < kLines<Real>; ++k) {
      const Index line = first + std::min(k, count - 1);
      from[k] = line / inner * length * inner + line % inner;
      to[k] = line / inner * length * factor * inner + line % inner;
    }
    for (Index i = 0; i < length; ++i) {
      for (Index k = 0; k < kLines<Real>; ++k) {
        // A complex sample is missing if either part is.
        const Index at = from[k] + i * inner;
        lines[i * kLines<Real> + k] = std::isfinite(in[at] + in[complex ? at ^ 1 : at]) ? in[at] : NAN;
      }
    }
    filter.begin(lines, spectrum, shifted + block);
    for (int phase = 0; phase < factor; ++phase) {
      if (phase > 0) filter.apply(phase, lines, spectrum, shifted, shifted + block);
      const Real* result = phase == 0 ? lines : shifted;
      for (Index i = 0; i < length; ++i) {
        for (Index k = 0; k < count; ++k)
          out[to[k] + (i * factor + phase) * inner] = result[i * kLines<Real> + k];
      }
    }
  }
};

template <class Real>
void oversample_batch(const resample::Oversampling& job) {
  const Index parts = is_complex(job.type) ? 2 : 1;
  const auto [rows, cols] = job.in.size;
  const Pass<Real> across{rows, cols, parts, job.factor, parts == 2, {cols, job.factor, job.kernel}};
  const Pass<Real> down{1,          rows,  cols * job.factor * parts,
                        job.factor, false, {rows, job.factor, job.kernel}};
  tbb::enumerable_thread_specific<Buffer<Real>> memory;
  const auto run = [&](const Pass<Real>& pass, const Real* in, Real* out) {
    parallel_for(ceil_div(pass.outer * pass.inner, kLines<Real>),
                 [&](Index k) { pass.run_lines(k * kLines<Real>, in, out, memory.local()); });
  };
  const Index values = rows * cols * parts;
  parallel_for(job.in.count, [&](Index image) {
    std::vector<Real> wide(values * job.factor);
    run(across, static_cast<const Real*>(job.in.data) + image * values, wide.data());
    run(down, wide.data(), static_cast<Real*>(job.out) + image * values * job.factor * job.factor);
  });
}

void oversample_any(const resample::Oversampling& job) {
  is_double(job.type) ? oversample_batch<double>(job) : oversample_batch<float>(job);
}

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix {

void resample::oversample_on_cpu(const Oversampling& job) {
  SUBPIX_DISPATCH(oversample_any)(job);
}

}  // namespace subpix
#endif
