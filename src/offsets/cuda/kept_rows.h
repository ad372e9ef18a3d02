// Rows of an image that stay on the GPU, so that later sweeps need not read and upload them again.
#pragma once

#include <optional>
#include <vector>

#include "core/cuda/uploader.h"

namespace subpix::offsets::cuda {

class KeptRows {
 public:
  /// The bytes that keep() would take. An image that is on the GPU already takes none.
  [[nodiscard]] static Index bytes(const ImageSource* source, Index rows);

  /// Forgets all that is held. From now on it keeps about this many rows of `source`, which may be null,
  /// from the first that is fetched. No work that reads earlier rows may be left on the GPU.
  void keep(const ImageSource* source, Index rows);

  /// Queues whatever is missing of `area`. Returns nothing if that is not among the rows kept.
  [[nodiscard]] std::optional<subpix::cuda::DeviceImage> fetch(const ImageSource& source, const Rect& area,
                                                               subpix::cuda::Uploader& uploader,
                                                               cudaStream_t stream);

 private:
  const ImageSource* source_ = nullptr;
  Rect rows_;
  std::vector<Rect> held_;
  subpix::cuda::DeviceBuffer<char> memory_;
};

}  // namespace subpix::offsets::cuda
