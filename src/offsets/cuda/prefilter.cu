#include "offsets/cuda/pixels.cuh"

namespace subpix::offsets::cuda {
namespace {

template <class T>
struct Decode {
  DeviceImage image;
  const std::uint8_t* fill;
  float* out;

  __device__ void operator()(int y, int x) const {
    const Index k = y * image.area.cols + x;
    out[k] = fill[k] == 0 ? decode(image.at<T>(y, x), image.no_data) : kNan;
  }
};

}  // namespace

DeviceImage run_prefilters(const Prefilters& filters, const DeviceImage& image, const std::uint8_t* fill,
                           DeviceBuffer<float>& memory, cudaStream_t stream) {
  const Rect& area = image.area;
  const FilterShape shape{static_cast<int>(area.rows), static_cast<int>(area.cols), area.cols};
  // The scratch comes first, so that it is aligned for the pairs of a gradient.
  float* scratch = memory.reserve(3 * area.area());
  float* pixels = scratch + 2 * area.area();
  const auto run = [&](const auto& step) { each_pixel(area.size(), step, stream); };
  with_sample_type(image.type, [&]<class T>(T /*type*/) {
    if constexpr (!kIsComplex<T>) run(Decode<T>{image, fill, pixels});
  });
  prefilter(filters, shape, pixels, scratch, run);
  if (filters.makes_complex()) run(Slopes{shape, pixels, scratch, scratch + 1, 2});
  subpix::cuda::check_launch("filtering");

  const SampleType type = filters.makes_complex() ? SampleType::complex64 : SampleType::float32;
  return {reinterpret_cast<const char*>(filters.makes_complex() ? scratch : pixels),
          area.cols * sample_bytes(type), area, type, kNan};
}

}  // namespace subpix::offsets::cuda
