#include "resample/arrays.h"

#include <fmt/format.h>
#include <tbb/task_arena.h>

#include "core/gpu.h"
#include "core/parallel.h"
#include "core/resources.h"
#include "subpix/error.h"

namespace subpix {
namespace {

constexpr int kMaxFactor = 1024;

/// Runs `on_gpu(index)` or `on_cpu()`, as the arrays' memory and the caller's choice have it.
template <class OnGpu, class OnCpu>
void dispatch(const ImageView& image, const void* out, const Execution& wanted, OnGpu on_gpu, OnCpu on_cpu) {
  if (out == nullptr) throw InputError("the output array is null");
  const Execution execution = checked(wanted);
  const Device device = choose_device(execution, 0, {&image});
  if (device.kind == Device::Kind::cpu) return tbb::task_arena(execution.threads).execute(on_cpu);
  if (image.memory() == Memory::device) {
    if (gpu::owner(out) != device.index) throw InputError("the arrays lie on different GPUs");
    const Index bytes = sample_bytes(image.info().type);
    if ((reinterpret_cast<std::uintptr_t>(image.at({0, 0})) | reinterpret_cast<std::uintptr_t>(out)) %
            bytes !=
        0)
      throw InputError(fmt::format("arrays on the GPU must begin on multiples of {} bytes", bytes));
  }
  on_gpu(device.index);
}

template <class T>
void run_oversample(const Batch<T>& in, int factor, const Kernel* kernel, T* out, Memory memory,
                    const Execution& execution) {
  if (factor < 1 || factor > kMaxFactor)
    throw OptionError("factor", fmt::format("{} is not from 1 to {}", factor, kMaxFactor));
  if (in.count < 1) throw InputError(fmt::format("a batch of {} images has no pixels", in.count));
  check_image_size("image", in.size);
  check_image_size("oversampled image", {in.size.rows * factor, in.size.cols * factor});
  const resample::Oversampling job{
      sample_type_of<T>(), memory, {in.data, in.size, in.count}, factor, kernel, out};
  dispatch(
      ImageView(in.data, in.size, memory), out, execution,
      [&](int device) { oversample_on_gpu(job, device); }, [&] { oversample_on_cpu(job); });
}

}  // namespace

template <class T>
void sample(const Samples<T>& image, const Kernel& kernel, std::span<const Point> points, T* out,
            const LocalCarrier<double>& carrier, Memory memory, const Execution& execution) {
  using Real = decltype(std::abs(T{}));
  const Size size{image.rows, image.cols};
  check_image_size("image", size);
  if (image.pitch < image.cols)
    throw InputError(fmt::format("a pitch of {} cannot hold {} columns", image.pitch, image.cols));
  if (points.empty()) return;
  const resample::PointSampling job{sample_type_of<T>(),
                                    memory,
                                    {image.data, image.rows, image.cols, image.pitch},
                                    &kernel,
                                    points,
                                    carrier,
                                    out};
  dispatch(
      ImageView(image.data, size, memory), out, execution, [&](int device) { sample_on_gpu(job, device); },
      [&, view = kernel.view<Real>(), local = job.rounded_carrier<Real>()] {
        parallel_for(std::ssize(points), [&](std::size_t k) {
          out[k] = interpolate(image, view, points[k].row, points[k].col, local);
        });
      });
}

template <class T>
void oversample(const Batch<T>& in, int factor, const Kernel& kernel, T* out, Memory memory,
                const Execution& execution) {
  run_oversample(in, factor, &kernel, out, memory, execution);
}

template <class T>
void oversample_by_fft(const Batch<T>& in, int factor, T* out, Memory memory, const Execution& execution) {
  run_oversample(in, factor, nullptr, out, memory, execution);
}

#define SUBPIX_INSTANTIATE(T)                                                                  \
  template void sample(const Samples<T>&, const Kernel&, std::span<const Point>, T*,           \
                       const LocalCarrier<double>&, Memory, const Execution&);                 \
  template void oversample(const Batch<T>&, int, const Kernel&, T*, Memory, const Execution&); \
  template void oversample_by_fft(const Batch<T>&, int, T*, Memory, const Execution&)
SUBPIX_INSTANTIATE(float);
SUBPIX_INSTANTIATE(double);
SUBPIX_INSTANTIATE(std::complex<float>);
SUBPIX_INSTANTIATE(std::complex<double>);

}  // namespace subpix
