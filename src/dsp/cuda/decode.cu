#include "core/rect.h"
#include "core/samples.h"
#include "dsp/cuda/decode.h"

namespace subpix::dsp::cuda {
namespace {

using subpix::cuda::DeviceImage;

constexpr int kDecodeThreads = 256;

template <class T, class Real>
__global__ void decode_kernel(const DeviceImage image, int blocks_across, Real no_data, void* out) {
  const int y = blockIdx.x / blocks_across;
  const int x = blockIdx.x % blocks_across * kDecodeThreads + threadIdx.x;
  if (x >= image.area.cols) return;
  const auto value = decode(image.at<T>(y, x), no_data);
  static_cast<std::remove_const_t<decltype(value)>*>(out)[y * image.area.cols + x] = value;
}

template <class Real>
void launch_decode(const DeviceImage& image, Real no_data, void* out, cudaStream_t stream) {
  const int across = ceil_div(image.area.cols, kDecodeThreads);
  with_sample_type(image.type, [&](auto sample) {
    decode_kernel<decltype(sample)>
        <<<across * image.area.rows, kDecodeThreads, 0, stream>>>(image, across, no_data, out);
  });
  subpix::cuda::check_launch("decoding");
}

}  // namespace

bool is_plain(const ImageInfo& info, const void* data, Index row_bytes, SampleType type) {
  return info.type == type && !info.no_data &&
         (reinterpret_cast<std::uintptr_t>(data) | row_bytes) % sample_bytes(type) == 0;
}

DeviceImage Decoder::fetch(subpix::cuda::Uploader& uploader, const ImageSource& source, const Rect& area,
                           SampleType type, cudaStream_t stream) {
  const DeviceImage stored = uploader.fetch(source, area, stored_, stream);
  if (is_plain(source.info(), stored.data, stored.row_bytes, type)) return stored;
  const Index row_bytes = area.cols * sample_bytes(type);
  char* out = decoded_.reserve(area.rows * row_bytes);
  if (is_double(type)) {
    launch_decode(stored, no_data_of<double>(source.info()), out, stream);
  } else {
    launch_decode(stored, no_data_of<float>(source.info()), out, stream);
  }
  return {out, row_bytes, area, type, kNan};
}

}  // namespace subpix::dsp::cuda
