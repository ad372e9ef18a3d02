#include <algorithm>
#include <array>

#include "core/gpu.h"
#include "core/parallel.h"
#include "core/samples.h"
#include "dsp/cuda/decode.h"
#include "dsp/cuda/survey.h"
#include "resample/cuda/kernels.h"

namespace subpix::resample {
namespace {

using subpix::cuda::check;
using subpix::cuda::DeviceBuffer;
using subpix::cuda::DeviceScope;
using subpix::cuda::download;

// One strip is read while another computes and a third is written.
constexpr int kSlots = 3;

// A strip has enough pixels to fill the GPU many times over.
constexpr Index kStripPixels = Index{8} << 20;
// An image on the host takes longer to move than to compute. Smaller strips let its writing begin sooner, and
// need less pinned memory, which is slow to make.
constexpr Index kMovedStripPixels = Index{1} << 20;
constexpr Index kMostStripRows = 8192;

// An area this small whose sources are still scattered would cost more in launches than the CPU takes for it.
constexpr Index kLeastPixels = Index{64} << 10;

struct StripBuffers {
  dsp::cuda::Decoder down;
  dsp::cuda::Decoder across;
  dsp::cuda::Decoder image;
  dsp::cuda::Decoder doppler;
  DeviceBuffer<cuda::Bounds> bounds;
  DeviceBuffer<unsigned long long> missing;
  DeviceBuffer<std::byte> strip;
  subpix::cuda::Allocation pinned{nullptr, nullptr};
  Index pinned_bytes = 0;
  std::vector<Rect> scattered;
  subpix::cuda::Stream stream;  ///< It comes last, so that its work ends before the memory is freed.
};

/// Whether kernels can read all of an image where it lies.
bool is_readable_in_place(const ImageSource* source, SampleType type) {
  if (source == nullptr) return true;
  const ImageView* view = source->view();
  return gpu::holds(*source) && dsp::cuda::is_plain(view->info(), view->at({0, 0}), view->row_bytes(), type);
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(int device, int threads)
      : device_(device), on_cpu_(cpu_backend(threads)), uploader_(device, threads) {
    const DeviceScope scope(device);
    free_bytes_ = subpix::cuda::start_job();
    for (StripBuffers& slot : slots_) slot.stream = subpix::cuda::make_stream();
  }

  Layout begin(const Setup& setup, Index memory) override {
    const DeviceScope scope(device_);
    setup_ = setup;
    on_cpu_->begin(setup, 0);
    down_ = cuda::upload(*setup.kernel_down, setup.type, coefficients_[0]);
    across_ = cuda::upload(*setup.kernel_across, setup.type, coefficients_[1]);
    carriers_ = setup.carriers;
    if (carriers_.cells != nullptr)
      carriers_.cells = cells_.upload(carriers_.cells, setup.cell_count, nullptr);
    if (carriers_.polynomial_count > 0)
      carriers_.polynomials = polynomials_.upload(carriers_.polynomials, carriers_.polynomial_count, nullptr);
    check(cudaStreamSynchronize(nullptr), "uploading");

    // A pixel takes its output, and also two offsets, a sample and a Doppler centroid, each as stored and as
    // decoded.
    const Index bytes = sample_bytes(setup.type);
    const Index row_bytes =
        kSlots * setup.output.cols * (bytes + 32 + Geometry::kMostInputShare * (2 * bytes + 12));
    // Other programs may want the GPU's memory too.
    const Index spare = std::max(free_bytes_ / 2, row_bytes);
    const Index pixels = gpu::holds(*setup.secondary) ? kStripPixels : kMovedStripPixels;
    const Index rows =
        rows_within(memory > 0 ? std::min(memory, spare) : spare, row_bytes,
                    std::min({ceil_div(pixels, setup.output.cols), kMostStripRows, setup.output.rows}));
    strip_bytes_ = rows * setup.output.cols * bytes;
    return {rows, kSlots};
  }

  std::byte* staging(int index) override {
    StripBuffers& slot = slots_.at(index);
    if (slot.pinned_bytes < strip_bytes_) {
      const DeviceScope scope(device_);
      slot.pinned = subpix::cuda::pin(subpix::cuda::allocate_pages(strip_bytes_));
      slot.pinned_bytes = strip_bytes_;
    }
    return static_cast<std::byte*>(slot.pinned.get());
  }

  Index compute(int index, const Rect& strip, const Target& out, Watch& watch) override {
    const DeviceScope scope(device_);
    StripBuffers& slot = slots_.at(index);
    cudaStream_t stream = slot.stream.get();
    const Index row_bytes = strip.cols * sample_bytes(setup_.type);
    const bool in_place = out.memory == Memory::device &&
                          dsp::cuda::is_plain({{}, setup_.type, {}}, out.data, out.row_bytes, setup_.type);
    const Target result =
        in_place ? out : Target{slot.strip.reserve(strip_bytes_), row_bytes, Memory::device};

    check(cudaMemsetAsync(slot.missing.reserve(1), 0, sizeof(unsigned long long), stream), "resampling");
    cuda::Sources sources{setup_.geometry, strip, {}, {}};
    if (setup_.geometry.offsets != Offsets::none) {
      const SampleType type = setup_.wide_offsets() ? SampleType::float64 : SampleType::float32;
      const Rect area = setup_.geometry.offsets_under(strip);
      sources.down = slot.down.fetch(uploader_, *setup_.offsets_down, area, type, stream);
      sources.across = slot.across.fetch(uploader_, *setup_.offsets_across, area, type, stream);
    }
    slot.scattered.clear();
    fill(slot, sources, result, watch);
    const Index missing_on_cpu = fill_scattered(slot, strip, result, watch);

    if (!in_place) {
      check(cudaMemcpy2DAsync(out.data, out.row_bytes, result.data, row_bytes, row_bytes, strip.rows,
                              cudaMemcpyDefault, stream),
            "downloading");
    }
    unsigned long long missing = 0;
    download(slot.missing.data(), 1, &missing, stream);
    return missing_on_cpu + static_cast<Index>(missing);
  }

 private:
  /// Queues an area, in parts small enough that each reads little more than it writes.
  void fill(StripBuffers& slot, const cuda::Sources& sources, const Target& out, Watch& watch) {
    cudaStream_t stream = slot.stream.get();
    const Rect& area = sources.area;
    Rect input = whole(setup_.secondary->info().size);
    if (!is_readable_in_place(setup_.secondary, setup_.type) ||
        !is_readable_in_place(setup_.doppler, SampleType::float32)) {
      cuda::Bounds bounds{};
      cuda::find_bounds(sources, is_double(setup_.type), slot.bounds.reserve(1), stream);
      download(slot.bounds.data(), 1, &bounds, stream);
      input = bounds.rect().empty() ? Rect{} : overlap(setup_.geometry.taps_around(bounds.rect()), input);
      if (!setup_.geometry.is_compact(area, input)) {
        if (area.area() <= kLeastPixels) return slot.scattered.push_back(area);
        const auto [first, second] = halves(area);
        for (const Rect& half : {first, second}) {
          fill(slot, {sources.geometry, half, sources.down, sources.across},
               out.from(half.row - area.row, half.col - area.col, setup_.type), watch);
        }
        return;
      }
    }

    cuda::Resampling pass{
        sources, {nullptr, 0, {}, setup_.type, kNan}, carriers_, setup_.fringe, out, slot.missing.data()};
    if (!input.empty())
      pass.image = slot.image.fetch(uploader_, *setup_.secondary, input, setup_.type, stream);
    if (!input.empty() && setup_.doppler != nullptr) {
      const cuda::DeviceImage raster =
          slot.doppler.fetch(uploader_, *setup_.doppler, input, SampleType::float32, stream);
      pass.carriers.raster = {reinterpret_cast<const float*>(raster.data),
                              raster.row_bytes / Index{sizeof(float)}, input};
    }
    cuda::resample(pass, down_, across_, stream);
    watch.advance(area.area());
  }

  Index fill_scattered(const StripBuffers& slot, const Rect& strip, const Target& out, Watch& watch) {
    std::atomic<Index> missing = 0;
    parallel_for(std::ssize(slot.scattered), [&](Index k) {
      const Rect& area = slot.scattered[k];
      const Index row_bytes = area.cols * sample_bytes(setup_.type);
      std::vector<std::byte> samples(area.rows * row_bytes);
      missing += on_cpu_->compute(0, area, {samples.data(), row_bytes, Memory::host}, watch);
      const DeviceScope scope(device_);
      check(cudaMemcpy2DAsync(out.from(area.row - strip.row, area.col, setup_.type).data, out.row_bytes,
                              samples.data(), row_bytes, row_bytes, area.rows, cudaMemcpyHostToDevice,
                              slot.stream.get()),
            "uploading");
    });
    return missing;
  }

  int device_;
  Index free_bytes_ = 0;
  Setup setup_{};
  Index strip_bytes_ = 0;
  std::array<DeviceBuffer<char>, 2> coefficients_;
  cuda::DeviceKernel down_{};
  cuda::DeviceKernel across_{};
  DeviceBuffer<CarrierCell> cells_;
  DeviceBuffer<Polynomial> polynomials_;
  Carriers carriers_{};              ///< Its pointers are to device memory.
  std::unique_ptr<Backend> on_cpu_;  ///< It takes the areas whose sources are scattered.
  subpix::cuda::Uploader uploader_;
  std::array<StripBuffers, kSlots> slots_;
};

}  // namespace

cuda::DeviceKernel cuda::upload(const Kernel& kernel, SampleType type, DeviceBuffer<char>& memory) {
  const auto bytes = is_double(type) ? std::as_bytes(kernel.coefficients<double>())
                                     : std::as_bytes(kernel.coefficients<float>());
  return {&kernel, memory.upload(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes), nullptr)};
}

std::vector<dsp::Carrier> carriers_on_device(const ImageView& image, const Rect& cells, int stride) {
  const DeviceScope scope(gpu::owner(image.at({0, 0})));
  const ImageInfo& info = image.info();
  const cuda::DeviceImage all{static_cast<const char*>(image.at({0, 0})), image.row_bytes(), whole(info.size),
                              info.type, no_data_of<float>(info)};
  DeviceBuffer<dsp::Carrier> on_device;
  dsp::cuda::find_carriers(all, info.size, cells, stride, on_device.reserve(cells.area()), nullptr);
  std::vector<dsp::Carrier> found(cells.area());
  download(on_device.data(), cells.area(), found.data(), nullptr);
  return found;
}

std::unique_ptr<Backend> cuda_backend(int device, int threads) {
  return std::make_unique<CudaBackend>(device, threads);
}

}  // namespace subpix::resample
