// Where dense matching meets a device. Its memory is that of the tile processor's back end.
#pragma once

#include <memory>

#include "disparity/dense/volume.h"

namespace subpix {
class Watch;
}

namespace subpix::dense {

/// Calls take effect in order, among those of the back end.
class Kernels {
 public:
  virtual ~Kernels() = default;

  /// Runs the op for each pixel of the area. It may also run for up to 15 pixels to the right of each row.
  virtual void run(const PixelOp& op, const Rect& area) = 0;

  /// Finds the costs, follows the paths, and records each inner pixel's choice.
  virtual void choose(const Volume& volume) = 0;

  /// The bytes that choose() needs for an area of this size, whose pixels have `pitch` levels.
  [[nodiscard]] virtual Index room(Size area, int pitch) const = 0;
  /// The pixels on which a series of ops should run, to keep the device busy and yet stay in its caches.
  [[nodiscard]] virtual Index pixels_at_once() const = 0;
};

/// The watch, which may be null, can cancel a call.
[[nodiscard]] std::unique_ptr<Kernels> cpu_kernels(Watch* watch);
/// `stream` is the back end's cudaStream_t.
[[nodiscard]] std::unique_ptr<Kernels> cuda_kernels(int device, void* stream);

}  // namespace subpix::dense
