#include "lapped/backend.h"

#include <tbb/parallel_for.h>

#include <cstring>
#include <map>

#include "core/rect.h"
#include "core/watch.h"
#include "dsp/cpu/decode.h"
#include "lapped/cpu/zeroed_memory.h"

namespace subpix::lapped {
namespace {

class CpuBackend final : public Backend {
 public:
  void* reserve(int number, Index bytes) override { return buffers_[number].reserve(bytes); }
  void release(int number) override { buffers_.erase(number); }
  [[nodiscard]] bool reaches(Memory memory) const override { return memory == Memory::host; }

  void copy(void* to, Index to_pitch, const void* from, Index from_pitch, Index bytes, Index rows) override {
    for (Index y = 0; y < rows; ++y)
      std::memcpy(static_cast<char*>(to) + y * to_pitch, static_cast<const char*>(from) + y * from_pitch,
                  bytes);
  }

  void fill(void* memory, std::uint8_t value, Index bytes) override { std::memset(memory, value, bytes); }

  std::vector<Plane<const float>> fetch(std::span<const ImageSource* const> images,
                                        const Rect& area) override {
    constexpr Index kBandPixels = Index{1} << 20;
    const Index pitch = padded(area.cols);
    const Index band = ceil_div(kBandPixels, area.cols);
    planes_.resize(std::max(planes_.size(), images.size()));
    std::vector<Plane<const float>> fetched(images.size());
    tbb::parallel_for(std::size_t{0}, images.size(), [&](std::size_t i) {
      const Plane<float> plane{
          static_cast<float*>(planes_[i].reserve(area.rows * pitch * Index{sizeof(float)})), pitch, area};
      fetched[i] = {plane.data, pitch, area};
      tbb::parallel_for(area.row, area.end_row(), band, [&](Index top) {
        stop_if_cancelled();
        Buffer<std::uint8_t> scratch;
        dsp::cpu::decode_area(*images[i], overlap(area, {top, area.col, band, area.cols}), plane, {},
                              scratch);
      });
    });
    return fetched;
  }

  void run(const Op& op, Index items) override {
    constexpr Index kGrain = 16;
    constexpr Index kMostChecks = 1024;  // The items of some ops take less time than a check does.
    const Index batch = std::max(kGrain, items / kMostChecks);
    tbb::parallel_for(tbb::blocked_range<Index>(0, items, kGrain),
                      [&](const tbb::blocked_range<Index>& range) {
                        for (Index first = range.begin(); first < range.end(); first += batch) {
                          stop_if_cancelled();
                          cpu::run(op, first, std::min(first + batch, range.end()));
                        }
                      });
  }

  void finish() override {}

 private:
  void stop_if_cancelled() const {
    if (watch != nullptr) watch->advance(0);
  }

  std::map<int, ZeroedMemory> buffers_;
  std::vector<ZeroedMemory> planes_;
};

}  // namespace

std::unique_ptr<Backend> cpu_backend() {
  return std::make_unique<CpuBackend>();
}

}  // namespace subpix::lapped
