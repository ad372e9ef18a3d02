// A thread takes one pixel. No inexact product is fused with a sum, so the results are the host's.
#include "disparity/conditioning/mending.h"

#include "core/cuda/runtime.h"
#include "disparity/conditioning/lone_pixels.h"

namespace subpix::disparity {
namespace {

constexpr int kThreads = 256;

/// Sets each pixel of a plane to value(row, column).
template <class Value>
__global__ void __launch_bounds__(kThreads)
    set_pixels(const __grid_constant__ Value value, Plane<float> out, unsigned blocks_across) {
  const Index row = blockIdx.x / blocks_across;
  const Index col = Index{blockIdx.x % blocks_across} * kThreads + threadIdx.x;
  if (col < out.area.cols) *out.at(row, col) = value(row, col);
}

template <class Value>
void launch(const CudaMender& mender, const Value& value, const Plane<float>& out) {
  const cuda::DeviceScope scope(mender.device);
  const auto across = static_cast<unsigned>(ceil_div(out.area.cols, kThreads));
  set_pixels<<<across * out.area.rows, kThreads, 0, static_cast<cudaStream_t>(mender.stream)>>>(value, out,
                                                                                                across);
  cuda::check_launch("mending pixels");
}

template <class T>
SUBPIX_HD float nearest(const Plane<T>& plane, Index row, Index col) {
  return *plane.at(clamped<Index>(row, 0, plane.area.rows - 1), clamped<Index>(col, 0, plane.area.cols - 1));
}

struct Neighbours {
  SUBPIX_HD float operator()(int down, int across) const {
    const auto band = [&](int k) { return nearest(bands[k], row + gap * down, col + gap * across); };
    return bands[1].data == nullptr ? band(0) : 0.25F * band(0) + 0.5F * band(1) + 0.25F * band(2);
  }

  const Plane<const float>* bands;
  Index row;
  Index col;
  int gap;
};

struct MendedPixel {
  __device__ float operator()(Index row, Index col) const {
    const Neighbours at{bands, row, col, mending.mosaic ? 2 : 1};
    const float own = at(0, 0);
    if (is_usual(at, mending.limit) || !(mending.hot_too || std::isnan(own))) return own;
    const float value = mended_value(at, mending.limit);
    if (std::isnan(value)) return own;
    if (!std::isnan(own)) atomicAdd(hot, 1);
    return value;
  }

  Plane<const float> bands[3];
  Mending mending;
  unsigned long long* hot;
};

struct MixedPixel {
  __device__ float operator()(Index row, Index col) const {
    float sums[3]{};
    for (int k = 0; k < 9; ++k) {
      const Index y = mirrored_site(row + k / 3 - 1, raw.area.rows);
      const Index x = mirrored_site(col + k % 3 - 1, raw.area.cols);
      const Index site = y % 2 * 2 + x % 2;
      sums[k % 3] +=
          __fmul_rn((k / 3 == 1 ? 2.0F : 1.0F) * balance.gains[site], *raw.at(y, x) - balance.middles[site]);
    }
    return sums[0] + 2 * sums[1] + sums[2];
  }

  Plane<float> raw;
  MosaicBalance balance;
};

struct HalvedPixel {
  __device__ float operator()(Index row, Index col) const {
    const auto taps = [](const auto& at) { return at(-1) + __fmul_rn(3, at(0) + at(1)) + at(2); };
    return taps([&](int x) {
             return taps([&](int y) { return nearest(picture, 2 * row + y, 2 * col + x); });
           }) /
           64;
  }

  Plane<float> picture;
};

}  // namespace

void CudaMender::mend(std::span<const Plane<const float>> bands, const Mending& mending,
                      const Plane<float>& scratch, const Plane<float>& luminance,
                      unsigned long long* hot) const {
  MendedPixel mended{{}, mending, hot};
  std::ranges::copy(bands, mended.bands);
  launch(*this, mended, mending.mosaic ? scratch : luminance);
  if (mending.mosaic) launch(*this, MixedPixel{scratch, mending.balance}, luminance);
}

void CudaMender::halve(const Plane<float>& picture, const Plane<float>& half) const {
  launch(*this, HalvedPixel{picture}, half);
}

}  // namespace subpix::disparity
