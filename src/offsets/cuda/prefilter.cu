#include "offsets/cuda/pixels.cuh"

namespace subpix::offsets::cuda {
namespace {

template <class T>
struct Decode {
  DeviceImage image;
  const std::uint8_t* gaps;
  float* out;

  __device__ void operator()(int y, int x) const {
    const Index k = y * image.area.cols + x;
    out[k] = gaps[k] == 0 ? decode(image.at<T>(y, x), image.no_data) : kNan;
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
    run(MarkMissing{area.cols, pixels, gaps});
    for (int round = 1; round <= kBridgeRounds; ++round)
      run(Bridge{shape.rows, shape.cols, shape.pitch, pixels, gaps, round});
  }
  check_launch("filtering");

  const SampleType type = filters.makes_complex() ? SampleType::complex64 : SampleType::float32;
  return {reinterpret_cast<const char*>(filters.makes_complex() ? scratch : pixels),
          area.cols * sample_bytes(type), area, type, kNan};
}

}  // namespace subpix::offsets::cuda
