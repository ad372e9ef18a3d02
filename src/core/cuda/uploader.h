// Brings parts of images to the GPU.
#pragma once

#include <future>
#include <mutex>
#include <vector>

#include "core/cuda/runtime.h"
#include "core/pool.h"
#include "subpix/image.h"

namespace subpix::cuda {

/// Part of an image in device memory, still in the image's own sample type.
struct DeviceImage {
  const char* data;  ///< The first sample of `area`.
  Index row_bytes;
  Rect area;
  SampleType type;
  float no_data;

  /// The sample at (y, x), counted from the corner of `area`. Samples lie on multiples of their size, so that
  /// a complex one takes a single load.
  template <class T>
  [[nodiscard]] constexpr T at(int y, int x) const {
    struct alignas(sizeof(T)) Aligned {
      T sample;
    };
    const Aligned loaded = reinterpret_cast<const Aligned*>(data + y * row_bytes)[x];
    return loaded.sample;
  }
};

/// The threads of the current arena read pieces of an image straight into a ring of pinned buffers, each of
/// which is copied while the next ones fill.
class Uploader {
 public:
  /// The buffers' memory is made in the background, so make this before starting the GPU.
  Uploader(int device, int threads);

  /// Queues `area` on `stream`, into `memory`. An aligned image that is on the GPU is used where it lies.
  /// If `before`, an earlier fetch into other memory, holds the first rows of `area`, they are copied from
  /// it. Calls may overlap.
  [[nodiscard]] DeviceImage fetch(const ImageSource& source, const Rect& area, DeviceBuffer<char>& memory,
                                  cudaStream_t stream, const DeviceImage& before = {});

  /// Queues `area` of an image that is on the host, into rows that lie `pitch` bytes apart. Calls may
  /// overlap.
  void send(const ImageSource& source, const Rect& area, char* device, Index pitch, cudaStream_t stream);

 private:
  struct PinnedBuffer {
    char* data;
    Event copied;
  };

  void make_buffers();

  int device_;
  HostPages pages_;
  std::shared_future<void> pages_made_;
  std::once_flag pinning_;
  Allocation pinned_{nullptr, nullptr};
  std::vector<PinnedBuffer> buffers_;
  Pool<PinnedBuffer> idle_;
};

}  // namespace subpix::cuda
