// Where the tile processor meets a device: memory, and a way to run ops.
#pragma once

#include <memory>
#include <span>

#include "core/plane.h"
#include "core/rect.h"
#include "lapped/ops.h"

namespace subpix {
class Watch;
}

namespace subpix::lapped {

/// The floats in a padded row. They fill an odd number of cache lines, so that a tile's rows do not all fall
/// in one set.
constexpr Index padded(Index cols) {
  return (ceil_div(cols, kTileSide) | 1) * kTileSide;
}

/// Calls take effect in order. Memory is the back end's unless said otherwise.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Returns the buffer with this number, which only grows. Growing discards its contents.
  [[nodiscard]] virtual void* reserve(int number, Index bytes) = 0;
  virtual void release(int number) = 0;
  /// The bytes that a job may take, if the device has memory of its own.
  [[nodiscard]] virtual std::optional<Index> spare_bytes() const { return std::nullopt; }

  /// Whether ops can use the caller's memory where it lies.
  [[nodiscard]] virtual bool reaches(Memory memory) const = 0;
  /// Copies rows of `bytes`, and returns when that is done. Either side may be the caller's memory.
  virtual void copy(void* to, Index to_pitch, const void* from, Index from_pitch, Index bytes,
                    Index rows) = 0;
  virtual void fill(void* memory, std::uint8_t value, Index bytes) = 0;

  /// Reads the same area of each image as floats, which last until the next call.
  [[nodiscard]] virtual std::vector<Plane<const float>> fetch(std::span<const ImageSource* const> images,
                                                              const Rect& area) = 0;

  virtual void run(const Op& op, Index items) = 0;
  /// Waits for every op.
  virtual void finish() = 0;
  /// A GPU's cudaStream_t, on which other kernels may take their turn among the ops. It is null for the CPU.
  [[nodiscard]] virtual void* stream() const { return nullptr; }

  /// The watch of the run under way, or null if it cannot be cancelled. One op can take a CPU many seconds,
  /// so that back end consults it between items.
  Watch* watch = nullptr;
};

[[nodiscard]] std::unique_ptr<Backend> cpu_backend();
[[nodiscard]] std::unique_ptr<Backend> cuda_backend(int device, int threads);

namespace cpu {
/// Runs the items from `first` to below `end`, on this thread.
void run(const Op& op, Index first, Index end);
}  // namespace cpu

}  // namespace subpix::lapped
