#include "core/cuda/uploader.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>

#include "core/gpu.h"
#include "core/rect.h"
#include "core/samples.h"

namespace subpix::cuda {
namespace {

// Each piece costs a few calls to the driver, which threads take in turn; at half this size they queue.
constexpr Index kPinnedBytes = Index{1} << 20;

// More readers than this outrun the bus.
constexpr int kMostReaders = 16;

/// Part of an image that is on the GPU. It is copied into `memory` only if it is not aligned.
DeviceImage resident_part(const ImageView& image, const Rect& area, DeviceBuffer<char>& memory,
                          cudaStream_t stream) {
  const ImageInfo& info = image.info();
  const Index bytes = sample_bytes(info.type);
  const auto* corner = static_cast<const char*>(image.at({area.row, area.col}));
  if (gpu::is_aligned(image)) return {corner, image.row_bytes(), area, info.type, no_data_of(info)};
  const Index row_bytes = area.cols * bytes;
  char* copy = memory.reserve(area.rows * row_bytes);
  check(cudaMemcpy2DAsync(copy, row_bytes, corner, image.row_bytes(), row_bytes, area.rows,
                          cudaMemcpyDeviceToDevice, stream),
        "aligning an image");
  return {copy, row_bytes, area, info.type, no_data_of(info)};
}

}  // namespace

Uploader::Uploader(int device, int threads)
    : device_(device), pages_made_(std::async(std::launch::async, [this, threads] {
        // Each reader fills one buffer while its last is copied.
        const Index bytes = 2 * kPinnedBytes * std::min(threads, kMostReaders);
        pages_ = tbb::task_arena(threads).execute([bytes] { return allocate_pages(bytes); });
      })) {}

void Uploader::make_buffers() {
  const DeviceScope scope(device_);
  pages_made_.get();
  const Index count = pages_.bytes / kPinnedBytes;
  if (!pinned_) pinned_ = pin(std::move(pages_));
  for (Index i = 0; i < count; ++i)
    buffers_.push_back({static_cast<char*>(pinned_.get()) + i * kPinnedBytes, make_event()});
  idle_.reset(buffers_);
}

DeviceImage Uploader::fetch(const ImageSource& source, const Rect& area, DeviceBuffer<char>& memory,
                            cudaStream_t stream, const DeviceImage& before) {
  const ImageInfo& info = source.info();
  if (gpu::holds(source)) {
    const DeviceScope scope(device_);
    return resident_part(*source.view(), area, memory, stream);
  }

  const Index bytes = sample_bytes(info.type);
  const Index row_bytes = area.cols * bytes;
  char* device = memory.reserve(area.rows * row_bytes);
  const Rect held = overlap(before.area, area);
  const Index known = held.row == area.row && held.cols == area.cols && held.rows > 0 ? held.rows : 0;
  if (known > 0) {
    const DeviceScope scope(device_);
    const char* from =
        before.data + (area.row - before.area.row) * before.row_bytes + (area.col - before.area.col) * bytes;
    check(cudaMemcpy2DAsync(device, row_bytes, from, before.row_bytes, row_bytes, known,
                            cudaMemcpyDeviceToDevice, stream),
          "uploading");
  }
  send(source, between(area.row + known, area.col, area.end_row(), area.end_col()),
       device + known * row_bytes, row_bytes, stream);
  return {device, row_bytes, area, info.type, no_data_of(info)};
}

void Uploader::send(const ImageSource& source, const Rect& area, char* device, Index pitch,
                    cudaStream_t stream) {
  std::call_once(pinning_, [this] { make_buffers(); });
  const Index bytes = sample_bytes(source.info().type);
  // A piece is some whole rows, or else part of one row.
  const Size piece{std::max<Index>(kPinnedBytes / (area.cols * bytes), 1),
                   std::min(area.cols, kPinnedBytes / bytes)};
  const Size pieces = tiles_under(whole(area.size()), piece).size();
  tbb::parallel_for(
      Index{0}, pieces.area(),
      [&](Index k) {
        const Rect part =
            overlap({k / pieces.cols * piece.rows, k % pieces.cols * piece.cols, piece.rows, piece.cols},
                    whole(area.size()));
        const DeviceScope scope(device_);
        idle_.lend([&](PinnedBuffer& buffer) {
          check(cudaEventSynchronize(buffer.copied.get()), "uploading");
          // A source may run loops of its own; a thread that took another piece meanwhile could starve the
          // ring.
          tbb::this_task_arena::isolate(
              [&] { source.read(moved(part, area.row, area.col), buffer.data, part.cols * bytes); });
          char* to = device + part.row * pitch + part.col * bytes;
          const Index width = part.cols * bytes;
          check(width == pitch
                    ? cudaMemcpyAsync(to, buffer.data, part.rows * width, cudaMemcpyHostToDevice, stream)
                    : cudaMemcpy2DAsync(to, pitch, buffer.data, width, width, part.rows,
                                        cudaMemcpyHostToDevice, stream),
                "uploading");
          check(cudaEventRecord(buffer.copied.get(), stream), "uploading");
        });
      },
      tbb::simple_partitioner());
}

}  // namespace subpix::cuda
