// Sampling and oversampling arrays on the GPU.
#include <algorithm>

#include "core/samples.h"
#include "dsp/cuda/cufft.h"
#include "resample/arrays.h"
#include "resample/cuda/kernels.h"

namespace subpix::resample {
namespace {

using subpix::cuda::check_launch;
using subpix::cuda::DeviceBuffer;

constexpr int kArrayThreads = 256;

/// Calls work(k) for every k below `count`.
template <class Work>
__global__ void __launch_bounds__(kArrayThreads) each_kernel(Index count, const Work work) {
  const Index k = Index{blockIdx.x} * kArrayThreads + threadIdx.x;
  if (k < count) work(k);
}

template <class Work>
void each(Index count, const Work& work) {
  each_kernel<<<ceil_div(count, kArrayThreads), kArrayThreads>>>(count, work);
  check_launch("interpolating");
}

/// The caller's arrays, or copies of them if they are the host's.
class Arrays {
 public:
  explicit Arrays(Memory memory) : copies_(memory == Memory::host) {}

  const void* input(const void* data, Index bytes) {
    return copies_ ? inputs_.emplace_back().upload(static_cast<const char*>(data), bytes, nullptr) : data;
  }
  void* output(void* data, Index bytes) {
    out_ = {static_cast<char*>(data), static_cast<std::size_t>(bytes)};
    return copies_ ? output_.reserve(bytes) : data;
  }
  void finish() {
    if (copies_) subpix::cuda::download(output_.data(), std::ssize(out_), out_.data(), nullptr);
    subpix::cuda::check(cudaStreamSynchronize(nullptr), "interpolating");
  }

 private:
  bool copies_;
  std::vector<DeviceBuffer<char>> inputs_;
  DeviceBuffer<char> output_;
  std::span<char> out_;
};

template <class T, class Real>
struct AtPoints {
  Samples<T> image;
  Piecewise<Real> kernel;
  LocalCarrier<Real> carrier;
  const Point* points;
  T* out;

  __device__ void operator()(Index k) const {
    out[k] = interpolate(image, kernel, points[k].row, points[k].col, carrier);
  }
};

template <class T, class Real>
struct ByKernel {
  const T* in;
  Size size;
  int factor;
  Piecewise<Real> kernel;
  T* out;

  __device__ void operator()(Index k) const {
    const Index line = k / (size.cols * factor);
    const Samples<T> image{in + line / (size.rows * factor) * size.area(), size.rows, size.cols, size.cols};
    out[k] = interpolate(image, kernel, kernel,
                         oversampled_place<Real>(line % (size.rows * factor), factor, kernel.length),
                         oversampled_place<Real>(k % (size.cols * factor), factor, kernel.length));
  }
};

/// Converts between real and complex samples. A part that the input lacks is zero.
template <class Real>
struct Repack {
  const Real* in;
  int in_parts;
  Real* out;
  int out_parts;

  __device__ void operator()(Index k) const {
    for (int part = 0; part < out_parts; ++part)
      out[k * out_parts + part] = part < in_parts ? in[k * in_parts + part] : 0;
  }
};

template <class Real>
struct PadSpectrum {
  const Complex<Real>* in;
  Size size;
  int factor;
  Complex<Real>* out;

  struct Bin {
    Index index;
    Real share;
  };
  __device__ Bin source(Index bin, Index length) const {
    const Index frequency = min(bin, length * factor - bin);
    if (2 * frequency > length) return {0, 0};
    const bool split = 2 * frequency == length && factor > 1;
    return {bin == frequency ? bin : length - frequency, (split ? Real{0.5} : Real{1}) / length};
  }

  __device__ void operator()(Index k) const {
    const Index line = k / (size.cols * factor);
    const Bin y = source(line % (size.rows * factor), size.rows);
    const Bin x = source(k % (size.cols * factor), size.cols);
    const Complex<Real> value = in[(line / (size.rows * factor) * size.rows + y.index) * size.cols + x.index];
    out[k] = {value.real * y.share * x.share, value.imag * y.share * x.share};
  }
};

template <class Real>
void by_fft(const Oversampling& job, const Real* in, Real* out) {
  // This many output samples are transformed together: enough to fill the GPU, without doubling the caller's
  // memory.
  constexpr Index kGroupSamples = Index{16} << 20;
  using dsp::cuda::ComplexFft;

  const int parts = is_complex(job.type) ? 2 : 1;
  const Size size = job.in.size;
  const Size large{size.rows * job.factor, size.cols * job.factor};
  const Index group = ceil_div(job.in.count, ceil_div(job.in.count * large.area(), kGroupSamples));
  const ComplexFft forward(size, group, is_double(job.type));
  const ComplexFft inverse(large, group, is_double(job.type));
  DeviceBuffer<Complex<Real>> buffers[2];
  Complex<Real>* small = buffers[0].reserve(group * size.area());
  Complex<Real>* padded = buffers[1].reserve(group * large.area());
  for (Index next = 0; next < job.in.count; next += group) {
    const Index first = std::min(next, job.in.count - group);  // The last group overlaps the one before.
    each(group * size.area(), Repack<Real>{in + first * size.area() * parts, parts, &small->real, 2});
    forward.run(small, CUFFT_FORWARD);
    each(group * large.area(), PadSpectrum<Real>{small, size, job.factor, padded});
    inverse.run(padded, CUFFT_INVERSE);
    each(group * large.area(), Repack<Real>{&padded->real, 2, out + first * large.area() * parts, parts});
  }
  subpix::cuda::check(cudaStreamSynchronize(nullptr), "oversampling");
}

}  // namespace

void sample_on_gpu(const PointSampling& job, int device) {
  const subpix::cuda::DeviceScope scope(device);
  const Index bytes = sample_bytes(job.type);
  const Index count = std::ssize(job.points);
  Arrays arrays(job.memory);
  DeviceBuffer<char> coefficients;
  const cuda::DeviceKernel kernel = cuda::upload(*job.kernel, job.type, coefficients);
  const void* image =
      arrays.input(job.image.data, ((job.image.rows - 1) * job.image.pitch + job.image.cols) * bytes);
  const auto* points = static_cast<const Point*>(arrays.input(job.points.data(), job.points.size_bytes()));
  void* out = arrays.output(job.out, count * bytes);
  cuda::with_output_type(job.type, [&](auto sample, auto part) {
    using T = decltype(sample);
    using Real = decltype(part);
    each(count, AtPoints<T, Real>{job.typed<T>(image), kernel.view<Real>(), job.rounded_carrier<Real>(),
                                  points, static_cast<T*>(out)});
  });
  arrays.finish();
}

void oversample_on_gpu(const Oversampling& job, int device) {
  const subpix::cuda::DeviceScope scope(device);
  const Index bytes = sample_bytes(job.type);
  const Index count = job.in.count * job.in.size.area();
  const Index out_count = count * job.factor * job.factor;
  Arrays arrays(job.memory);
  DeviceBuffer<char> coefficients;
  const void* in = arrays.input(job.in.data, count * bytes);
  void* out = arrays.output(job.out, out_count * bytes);
  cuda::with_output_type(job.type, [&](auto sample, auto part) {
    using T = decltype(sample);
    using Real = decltype(part);
    if (job.kernel == nullptr) return by_fft(job, static_cast<const Real*>(in), static_cast<Real*>(out));
    each(out_count, ByKernel<T, Real>{static_cast<const T*>(in), job.in.size, job.factor,
                                      cuda::upload(*job.kernel, job.type, coefficients).view<Real>(),
                                      static_cast<T*>(out)});
  });
  arrays.finish();
}

}  // namespace subpix::resample
