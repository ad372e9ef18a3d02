#include "core/cuda/marked_pixels.cuh"
#include "offsets/cuda/pixels.cuh"

namespace subpix::offsets::cuda {
namespace {

template <class T>
struct Decode {
  DeviceImage image;
  std::uint8_t* gaps;  ///< Afterwards it is 1 for every missing pixel.
  float* out;

  __device__ void operator()(int y, int x) const {
    const Index k = y * image.area.cols + x;
    const float value = decode(image.at<T>(y, x), image.no_data);
    const bool missing = gaps[k] != 0 || value != value;
    out[k] = missing ? kNan : value;
    if (missing) gaps[k] = 1;
  }
};

struct Narrow {
  DeviceImage image;
  Complex<float>* out;

  __device__ void operator()(int y, int x) const {
    out[y * image.area.cols + x] = decode(image.at<Complex<double>>(y, x), image.no_data);
  }
};

template <class T>
struct MarkMasked {
  DeviceImage mask;
  std::uint8_t* gaps;

  __device__ void operator()(int y, int x) const {
    if (!(fabsf(decode(mask.at<T>(y, x), mask.no_data)) > 0)) gaps[y * mask.area.cols + x] = 1;
  }
};

struct MarkMissing {
  Index cols;
  const float* pixels;
  std::uint8_t* gaps;

  __device__ void operator()(int y, int x) const { gaps[y * cols + x] = isnan(pixels[y * cols + x]) ? 1 : 0; }
};

}  // namespace

void apply_mask(const DeviceImage& mask, std::uint8_t* gaps, cudaStream_t stream) {
  with_sample_type(mask.type, [&]<class T>(T /*type*/) {
    if constexpr (!kIsComplex<T>) each_pixel(mask.area.size(), MarkMasked<T>{mask, gaps}, stream);
  });
  check_launch("masking");
}

DeviceImage narrowed(const DeviceImage& image, DeviceBuffer<float>& memory, cudaStream_t stream) {
  if (image.type != SampleType::complex128) return image;
  auto* out = reinterpret_cast<Complex<float>*>(memory.reserve(2 * image.area.area()));
  each_pixel(image.area.size(), Narrow{image, out}, stream);
  check_launch("decoding");
  return {reinterpret_cast<const char*>(out), image.area.cols * Index{sizeof *out}, image.area,
          SampleType::complex64, kNan};
}

DeviceImage clean(const Prefilters& filters, const DeviceImage& image, std::uint8_t* gaps,
                  DeviceBuffer<float>& memory, cudaStream_t stream) {
  const Rect& area = image.area;
  const FilterShape shape{static_cast<int>(area.rows), static_cast<int>(area.cols), area.cols};
  // The scratch comes first, so that it is aligned for the pairs of a gradient.
  const Index scratch_floats = filters.count > 0 ? 2 * area.area() : 0;
  float* scratch = memory.reserve(scratch_floats + area.area());
  float* pixels = scratch + scratch_floats;
  const auto run = [&](const auto& step) { each_pixel(area.size(), step, stream); };
  with_sample_type(image.type, [&]<class T>(T /*type*/) {
    if constexpr (!kIsComplex<T>) run(Decode<T>{image, gaps, pixels});
  });
  prefilter(filters, shape, pixels, scratch, run);
  if (filters.makes_complex()) {
    run(Slopes{shape, pixels, scratch, scratch + 1, 2});
  } else {
    if (filters.count > 0) run(MarkMissing{area.cols, pixels, gaps});
    for (int round = 1; round <= kBridgeRounds; ++round)
      each_marked_pixel(gaps, area.size(), Bridge{shape.rows, shape.cols, shape.pitch, pixels, gaps, round},
                        stream);
  }
  check_launch("filtering");

  const SampleType type = filters.makes_complex() ? SampleType::complex64 : SampleType::float32;
  return {reinterpret_cast<const char*>(filters.makes_complex() ? scratch : pixels),
          area.cols * sample_bytes(type), area, type, kNan};
}

}  // namespace subpix::offsets::cuda
