#include "subpix/image.h"

#include <fmt/format.h>

#include <cstring>

#include "core/gpu.h"
#include "core/samples.h"
#include "subpix/error.h"

namespace subpix {

Index sample_bytes(SampleType type) {
  return with_sample_type(type, [](auto sample) { return static_cast<Index>(sizeof sample); });
}

bool is_complex(SampleType type) {
  return with_sample_type(type, [](auto sample) { return kIsComplex<decltype(sample)>; });
}

ImageView::ImageView(const void* data, const ImageInfo& info, Index row_bytes, Memory memory)
    : data_(data),
      info_(info),
      row_bytes_(row_bytes != 0 ? row_bytes : info.size.cols * sample_bytes(info.type)),
      memory_(memory) {
  if (data == nullptr || info.size.rows <= 0 || info.size.cols <= 0) {
    throw InputError(fmt::format("an image of {}x{} has no pixels", info.size.rows, info.size.cols));
  }
  if (row_bytes_ < info.size.cols * sample_bytes(info.type)) {
    throw InputError(fmt::format("{} bytes cannot hold a row of {} samples", row_bytes_, info.size.cols));
  }
  const Index alignment = sample_bytes(info.type) / (is_complex(info.type) ? 2 : 1);
  if (reinterpret_cast<std::uintptr_t>(data) % alignment != 0 || row_bytes_ % alignment != 0) {
    throw InputError(fmt::format("an image's rows must begin on multiples of {} bytes", alignment));
  }
}

const void* ImageView::at(Pixel pixel) const {
  return static_cast<const char*>(data_) + pixel.row * row_bytes_ + pixel.col * sample_bytes(info_.type);
}

void ImageView::read(const Rect& area, void* out, Index row_bytes) const {
  const Index bytes = area.cols * sample_bytes(info_.type);
  if (memory_ == Memory::device) {
    gpu::download(out, row_bytes, at({area.row, area.col}), row_bytes_, area.rows, bytes);
    return;
  }
  for (Index y = 0; y < area.rows; ++y) {
    std::memcpy(static_cast<char*>(out) + y * row_bytes, at({area.row + y, area.col}), bytes);
  }
}

}  // namespace subpix
