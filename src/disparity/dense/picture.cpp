#include "disparity/dense/picture.h"

#include <algorithm>
#include <vector>

#include "core/parallel.h"

namespace subpix::dense {

Picture::Picture(Size size) : size_(size) {
  const Rect area = bordered(whole(size));
  plane_ = {static_cast<float*>(pixels_.reserve(area.area() * Index{sizeof(float)})), area.cols, area};
}

ImageView Picture::view() const {
  return {row(0), {size_, SampleType::float32, {}}, plane_.pitch * Index{sizeof(float)}};
}

void Picture::fill(float value) {
  parallel_runs(plane_.area.rows, [&](Index first, Index end) {
    std::fill_n(plane_.data + first * plane_.pitch, (end - first) * plane_.pitch, value);
  });
}

void Picture::extend() {
  const Rect& area = plane_.area;
  for (Index y = 0; y < size_.rows; ++y) {
    float* own = row(y);
    std::fill(own + area.col, own, own[0]);
    std::fill(own + size_.cols, own + area.end_col(), own[size_.cols - 1]);
  }
  for (Index y = area.row; y < area.end_row(); ++y) {
    if (const Index nearest = std::clamp<Index>(y, 0, size_.rows - 1); nearest != y)
      std::copy_n(plane_.at(nearest, area.col), area.cols, plane_.at(y, area.col));
  }
}

Picture Picture::halved() const {
  Picture half(reduced(size_, 2));
  const Index cols = half.size_.cols;
  parallel_runs(half.size_.rows, [&](Index first, Index end) {
    // The taps are 1, 3, 3 and 1 on each axis.
    std::vector<float> sums(2 * cols + 2);
    const Index pitch = plane_.pitch;
    for (Index y = first; y < end; ++y) {
      const float* in = row(2 * y) - 1;
      for (Index x = 0; x < std::ssize(sums); ++x)
        sums[x] = in[x - pitch] + 3 * (in[x] + in[x + pitch]) + in[x + 2 * pitch];
      float* out = half.row(y);
      for (Index x = 0; x < cols; ++x)
        out[x] = (sums[2 * x] + 3 * (sums[2 * x + 1] + sums[2 * x + 2]) + sums[2 * x + 3]) / 64;
    }
  });
  half.extend();
  return half;
}

}  // namespace subpix::dense
