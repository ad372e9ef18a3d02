// Brings part of an image to the GPU as floating-point samples.
#pragma once

#include "core/cuda/uploader.h"

namespace subpix::dsp::cuda {

/// Whether kernels can take these samples as `type`, in aligned loads and with no value to replace.
[[nodiscard]] bool is_plain(const ImageInfo& info, const void* data, Index row_bytes, SampleType type);

class Decoder {
 public:
  /// `type` is floating-point, and complex if the image is. Missing samples are not finite. The result lasts
  /// until the next call.
  [[nodiscard]] subpix::cuda::DeviceImage fetch(subpix::cuda::Uploader& uploader, const ImageSource& source,
                                                const Rect& area, SampleType type, cudaStream_t stream);

 private:
  subpix::cuda::DeviceBuffer<char> stored_;
  subpix::cuda::DeviceBuffer<char> decoded_;
};

}  // namespace subpix::dsp::cuda
