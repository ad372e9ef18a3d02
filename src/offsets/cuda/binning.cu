#include <type_traits>

#include "dsp/cuda/survey.h"
#include "offsets/cuda/pixels.cuh"
#include "offsets/range/binning.h"

namespace subpix::offsets::cuda {
namespace {

template <class T>
struct AverageBin {
  DeviceImage image;
  const std::uint8_t* gaps;
  int factor;
  Rect bins;
  float* out;

  __device__ void operator()(int i, int j) const {
    const int top = (bins.row + i) * factor - factor / 2 - image.area.row;
    const int left = (bins.col + j) * factor - factor / 2 - image.area.col;
    const int rows = image.area.rows;
    const int cols = image.area.cols;
    float sum = 0;
    float share = 0;
    for (int y = max(top, 0); y < min(top + tent_taps(factor), rows); ++y) {
      for (int x = max(left, 0); x < min(left + tent_taps(factor), cols); ++x) {
        const auto sample = decode(image.at<T>(y, x), image.no_data);
        float value = real_part(sample);
        if constexpr (kIsComplex<T>) value = sqrtf(dot(sample, sample));
        if (gaps[y * cols + x] != 0 || value != value) continue;
        const float weight = tent_weight(y - top, factor) * tent_weight(x - left, factor);
        sum += weight * value;
        share += weight;
      }
    }
    out[i * bins.cols + j] = bin_value(sum, share);
  }
};

}  // namespace

void bin_pixels(const Input& input, const DeviceImage& image, const DeviceImage& mask, Index factor,
                const Rect& bins, std::uint8_t* gaps, DeviceBuffer<float>& scratch, float* out,
                cudaStream_t stream) {
  dsp::cuda::find_fill(image, input.fill, gaps, stream);
  if (input.mask != nullptr) apply_mask(mask, gaps, stream);
  const DeviceImage samples =
      is_complex(image.type) ? image : clean(input.prefilters, image, gaps, scratch, stream);
  with_sample_type(samples.type, [&]<class T>(T /*type*/) {
    if constexpr (kIsComplex<T> || std::is_same_v<T, float>)
      each_pixel(bins.size(), AverageBin<T>{samples, gaps, static_cast<int>(factor), bins, out}, stream);
  });
  check_launch("binning");
}

}  // namespace subpix::offsets::cuda
