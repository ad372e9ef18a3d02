// Uploads and kernels share one stream, and nothing waits for it until finish(). So a slot is never
// overwritten while a search reads it, and the host reads tiles all the while.
#include "stitch/backend.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "core/cuda/uploader.h"
#include "dsp/cuda/cufft.h"
#include "stitch/cuda/kernels.h"

namespace subpix::stitch {
namespace {

using dsp::cuda::RealFft;
using subpix::cuda::DeviceBuffer;
using subpix::cuda::DeviceScope;

/// The number of pairs that go through cuFFT together: few enough that their spectra stay in the cache
/// between its passes.
int pairs_per_transform(Size period) {
  constexpr Index kPixels = Index{2} << 20;
  return static_cast<int>(std::clamp<Index>(kPixels / period.area(), 1, 32));
}

/// Tasks of one shape share a batch.
std::tuple<Index, Index, bool> shape_of(const Task& task) {
  return {task.period.rows, task.period.cols, task.refined_area.rows > task.refined_area.cols};
}

template <class Real>
class Search {
 public:
  using Spectrum = std::conditional_t<std::is_same_v<Real, float>, float2, double2>;

  void prepare(const cuda::Batch& batch, Treatment treatment) {
    const Index padded = round_up(batch.count, pairs_per_transform(batch.period));
    const Index area = batch.period.area();
    Real* planes = planes_.reserve(2 * padded * area);
    cuda::prepare_areas(batch, treatment, planes);
    subpix::cuda::check(cudaMemsetAsync(planes + 2 * area * batch.count, 0,
                                        2 * area * (padded - batch.count) * sizeof(Real), batch.stream),
                        "clearing");
  }

  const Peak<Real>* find_peaks(const cuda::Batch& batch, const dsp::Whitening<Real>& whitening) {
    const Size period = batch.period;
    const int step = pairs_per_transform(period);
    const Index bins = period.rows * (period.cols / 2 + 1);
    const Transforms& fft = transforms(period, batch.stream);
    Complex<Real>* pairs = spectra_.reserve(3 * bins * step);
    Complex<Real>* products = pairs + 2 * bins * step;
    Real* surfaces = surfaces_.reserve(round_up(batch.count, step) * period.area());
    for (Index first = 0; first < batch.count; first += step) {
      fft.forward.run(planes_.data() + 2 * first * period.area(), reinterpret_cast<Spectrum*>(pairs));
      cuda::whiten(pairs, step, period, whitening, products, batch.stream);
      fft.inverse.run(surfaces + first * period.area(), reinterpret_cast<Spectrum*>(products));
    }
    cuda::find_peaks(batch, surfaces, cells_.reserve(Index{batch.count} * batch.most_cells),
                     peaks_.reserve(Index{batch.count} * batch.most_peaks));
    return peaks_.data();
  }

  const OverlapSums<Real>* overlap_sums(const cuda::Batch& batch, const Peak<Real>* peaks) {
    cuda::sum_readings(batch, planes_.data(), peaks,
                       parts_.reserve(Index{batch.count} * batch.readings() * cuda::kSumParts));
    return parts_.data();
  }

  /// Runs plain phase correlation on a batch of one task.
  PhaseSums phase_sums(const cuda::Batch& batch, const cuda::Batch& unshifted, const Task& task,
                       Treatment scored) {
    prepare(batch, Treatment::raw);
    const Peak<Real> origin{0, 0, 1};
    const OverlapSums<double> energy =
        sums_of(overlap_sums(unshifted, peaks_.upload(&origin, 1, batch.stream)), batch.stream);
    const Peak<Real>* found = find_peaks(batch, phase_whitening<Real>(energy));
    if (scored != Treatment::raw) prepare(batch, scored);
    const OverlapSums<Real>* parts = overlap_sums(batch, found);
    std::vector<Peak<Real>> peaks(task.peaks);
    subpix::cuda::download(found, task.peaks, peaks.data(), batch.stream);
    return gather(task, peaks, [&](int reading, Pixel /*lag*/) {
      return sums_of(parts + reading * cuda::kSumParts, batch.stream);
    });
  }

 private:
  struct Transforms {
    Transforms(Size period, Index pairs, cudaStream_t stream)
        : forward(RealFft::Direction::forward, period, 2 * pairs, stream, std::is_same_v<Real, double>),
          inverse(RealFft::Direction::inverse, period, pairs, stream, std::is_same_v<Real, double>) {}

    RealFft forward;
    RealFft inverse;
  };

  const Transforms& transforms(Size period, cudaStream_t stream) {
    // Each plan holds a work area, and a scan that is no grid may ask for many.
    constexpr std::size_t kMostPlans = 24;
    const std::pair key(period.rows, period.cols);
    if (plans_.size() >= kMostPlans && !plans_.contains(key)) {
      subpix::cuda::check(cudaStreamSynchronize(stream), "computing");
      plans_.clear();
    }
    return plans_.try_emplace(key, period, pairs_per_transform(period), stream).first->second;
  }

  static OverlapSums<double> sums_of(const OverlapSums<Real>* on_device, cudaStream_t stream) {
    OverlapSums<Real> parts[cuda::kSumParts];
    subpix::cuda::download(on_device, cuda::kSumParts, parts, stream);
    return cuda::joined(parts);
  }

  DeviceBuffer<Real> planes_;
  DeviceBuffer<Complex<Real>> spectra_;
  DeviceBuffer<Real> surfaces_;
  DeviceBuffer<Real> cells_;
  DeviceBuffer<Peak<Real>> peaks_;
  DeviceBuffer<OverlapSums<Real>> parts_;
  std::map<std::pair<Index, Index>, Transforms> plans_;
};

class CudaBackend final : public Backend {
 public:
  CudaBackend(int device, int threads, Index memory) : device_(device), uploader_(device, threads) {
    const DeviceScope scope(device);
    constexpr Index kAmpleBytes = Index{3} << 29;
    // Other programs may want the GPU's memory too.
    memory_ = std::min({memory > 0 ? memory : kAmpleBytes, kAmpleBytes, subpix::cuda::start_job() / 4});
    stream_ = subpix::cuda::make_stream();
  }

  /// A batch holds enough tiles that the small kernels' launches do not count.
  [[nodiscard]] Traits traits() const override { return {128, memory_}; }

  const float* begin(int slots, Index findings, std::span<const float> pattern) override {
    const DeviceScope scope(device_);
    if (slots > std::ssize(slots_)) slots_.resize(slots);
    findings_.reserve(findings);
    return pattern.empty() ? nullptr : pattern_.upload(pattern.data(), std::ssize(pattern), stream_.get());
  }

  TileView load(int slot, const ImageSource& tile) override {
    const DeviceScope scope(device_);
    const ImageInfo& info = tile.info();
    const subpix::cuda::DeviceImage image =
        uploader_.fetch(tile, whole(info.size), slots_[slot], stream_.get());
    return {image.data, image.row_bytes, info.size, info.type, no_data_of<double>(info)};
  }

  void submit(std::span<Task> tasks) override {
    constexpr Index kBytesPerPixel = 5 * sizeof(float);
    constexpr Index kMostTasks = 256;
    const DeviceScope scope(device_);
    std::ranges::stable_sort(tasks, {}, [](const Task& task) { return shape_of(task); });
    const Task* on_device = tasks_.upload(tasks.data(), std::ssize(tasks), stream_.get());
    for (Index first = 0, end = 0; first < std::ssize(tasks); first = end) {
      const Size period = tasks[first].period;
      const Index most = std::clamp<Index>(
          memory_ / (kBytesPerPixel * std::max(period.area(), tasks[first].refined_area.area())), 1,
          kMostTasks);
      while (end < std::ssize(tasks) && end - first < most && shape_of(tasks[end]) == shape_of(tasks[first]))
        ++end;
      run(batch_of(tasks.subspan(first, end - first), on_device + first));
    }
  }

  void finish(std::span<Finding> findings) override {
    const DeviceScope scope(device_);
    subpix::cuda::download(findings_.data(), std::ssize(findings), findings.data(), stream_.get());
  }

  PhaseSums correlate(const Task& task, Treatment scored, bool in_double) override {
    const DeviceScope scope(device_);
    // The second task overlaps both planes whole, which gives their energies.
    const Task tasks[] = {task,
                          {.first_area = whole(task.period),
                           .second_area = whole(task.period),
                           .lags = {0, 0, 1, 1},
                           .period = task.period,
                           .peaks = 1}};
    const Task* on_device = tasks_.upload(tasks, 2, stream_.get());
    const cuda::Batch batch = batch_of({tasks, 1}, on_device);
    const cuda::Batch unshifted = batch_of({tasks + 1, 1}, on_device + 1);
    return in_double ? in_double_.phase_sums(batch, unshifted, task, scored)
                     : search_.phase_sums(batch, unshifted, task, scored);
  }

 private:
  [[nodiscard]] cuda::Batch batch_of(std::span<const Task> tasks, const Task* on_device) const {
    cuda::Batch batch{on_device,    static_cast<int>(tasks.size()), tasks.front().period, 0, 0, {},
                      stream_.get()};
    for (const Task& task : tasks) {
      batch.most_refined = {std::max(batch.most_refined.rows, task.refined_area.rows),
                            std::max(batch.most_refined.cols, task.refined_area.cols)};
      batch.most_peaks = std::max(batch.most_peaks, task.peaks);
      batch.most_cells = std::max(batch.most_cells, task.surface<float>(nullptr).cells());
    }
    return batch;
  }

  void run(const cuda::Batch& batch) {
    search_.prepare(batch, Treatment::compressed);
    const Peak<float>* peaks = search_.find_peaks(batch, {.half = true});
    cuda::choose_readings(batch, peaks, search_.overlap_sums(batch, peaks), findings_.data());
    float* overlaps = overlaps_.reserve(2 * batch.refined().area() * batch.count);
    LagSums* parts = lag_parts_.reserve(Index{batch.count} * cuda::lag_parts(batch.most_refined));
    for (int attempt = 1; attempt <= kRefineTries; ++attempt) {
      cuda::prepare_overlaps(batch, attempt, findings_.data(), overlaps);
      cuda::refine_once(batch, overlaps, attempt, parts, findings_.data());
    }
  }

  int device_;
  Index memory_ = 0;
  subpix::cuda::Uploader uploader_;
  std::vector<DeviceBuffer<char>> slots_;
  DeviceBuffer<float> pattern_;
  DeviceBuffer<Task> tasks_;
  DeviceBuffer<Finding> findings_;
  Search<float> search_;
  Search<double> in_double_;
  DeviceBuffer<float> overlaps_;
  DeviceBuffer<LagSums> lag_parts_;
  subpix::cuda::Stream stream_;  ///< The stream comes last, so that its work ends before the memory goes.
};

}  // namespace

std::unique_ptr<Backend> cuda_backend(int device, int threads, Index memory) {
  return std::make_unique<CudaBackend>(device, threads, memory);
}

bool cuda_has_fft() {
  return dsp::cuda::cufft_available();
}

}  // namespace subpix::stitch
