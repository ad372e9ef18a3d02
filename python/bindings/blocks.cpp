// The building blocks: interpolators, phase correlation and the tile processor.
#include <algorithm>
#include <deque>

#include "job.h"
#include "resample_flags.h"
#include "shot_files.h"
#include "subpix/phase_correlation.h"

namespace subpix::python {
namespace {

using namespace nb::literals;
using Unlocked = nb::call_guard<Unlock>;

/// Outputs are made by the package, so this guards memory rather than informs users.
void require_room(bool fits) {
  if (!fits) throw InputError("the arrays do not agree in size or in device");
}

template <class Work>
void with_type_of(const io::Array& array, Work work) {
  const auto is = [&](auto sample) {
    if (array.dtype != dtype_name(sample_type_of<decltype(sample)>())) return false;
    work(sample);
    return true;
  };
  if (!(is(float{}) || is(double{}) || is(std::complex<float>{}) || is(std::complex<double>{})))
    throw InputError("samples of type " + array.dtype + " cannot be interpolated");
}

class Interpolator final : public Job {
 public:
  Interpolator() {
    kernel_flags_.declare(flags, options_);
    flags.add("--bandwidth", "SHARE", bandwidth_,
              "Of the sampling rate that the spectrum fills, for optimal");
    cli::declare_execution(flags, common.execution);
  }

  void sample_at(const io::Array& image, const io::Array& points, std::array<double, 3> carrier,
                 const io::Array& out) {
    with_type_of(image, [&]<class T>(T) {
      const auto at = span_of<const Point>(points, SampleType::float64);
      const auto values = span_of<T>(out, sample_type_of<T>());
      require_room(values.size == at.size && at.memory == image.memory && out.memory == image.memory);
      const Size size = image.size;
      sample<T>({span_of<const T>(image, sample_type_of<T>()).data, size.rows, size.cols, size.cols},
                kernel(), {at.data, static_cast<std::size_t>(at.size)}, values.data,
                {carrier[0], carrier[1], carrier[2]}, image.memory, common.execution);
    });
  }

  void enlarge(const io::Array& images, int factor, bool by_fft, const io::Array& out) {
    with_type_of(images, [&]<class T>(T) {
      const auto in = span_of<const T>(images, sample_type_of<T>());
      const auto values = span_of<T>(out, sample_type_of<T>());
      require_room(values.size == in.size * factor * factor && out.memory == in.memory);
      const Batch<T> batch{in.data, images.size, std::ssize(images.bands)};
      if (by_fft) return oversample_by_fft(batch, factor, values.data, in.memory, common.execution);
      oversample(batch, factor, kernel(), values.data, in.memory, common.execution);
    });
  }

 private:
  [[nodiscard]] Kernel kernel() {
    cli::Inputs unused;
    kernel_flags_.open(options_, unused);
    return Kernel(options_, bandwidth_);
  }

  cli::KernelFlags kernel_flags_;
  KernelOptions options_;
  double bandwidth_ = Kernel::kUsualBandwidth;
};

class PhaseJob final : public Job {
 public:
  PhaseJob() {
    pair_.declare(flags);
    flags.group("Peaks");
    flags.add("--peaks", "N", options_.peaks, "How many to find, from 1 to 64");
    flags.add("--min-distance", "PIXELS", options_.min_distance, "From each peak to the higher ones");
    flags.add("--min-overlap", "N", options_.min_overlap, "Pixels on each axis, or a reading is left out");
    flags.add_switch("--raw-scores", options_.raw_scores, "Score the pixels as they are, not band-passed");
    flags.add_switch("--double-precision", options_.double_precision, "For the transforms");
    cli::declare_execution(flags, common.execution);
  }

  [[nodiscard]] std::string run() const {
    const cli::Pair pair = pair_.open();
    const PhaseCorrelation found =
        PhaseCorrelator(options_, common.execution).run(*pair.reference, *pair.secondary);
    const auto listed = [](const Reading& one) {
      return cli::Json{one.shift.row, one.shift.col, one.ncc, one.significance};
    };
    cli::Json json = {{"period", {found.period.rows, found.period.cols}},
                      {"best", found.best ? listed(*found.best) : cli::Json()},
                      {"peaks", cli::Json::array()}};
    for (const PhasePeak& peak : found.peaks) {
      cli::Json readings = cli::Json::array();
      for (const Reading& reading : peak.readings) readings.push_back(listed(reading));
      json["peaks"].push_back({peak.at.row, peak.at.col, peak.height, readings});
    }
    return dumped(json);
  }

 private:
  cli::PairFlags pair_;
  PhaseCorrelationOptions options_;
};

class TileJob final : public Job {
 public:
  TileJob() {
    flags.add_positionals("IMAGE", images_, "");
    shot_.declare(flags);
    flags.add("--kernels", "RASTER", kernels_, "Of 15x15 taps, side by side, to convolve the tiles with");
    flags.group("Correlation");
    flags.add("--fat-zero", "POWER", options_.fat_zero,
              "Cross-power below it is damped; by default it follows the noise");
    flags.add("--sigma", "PIXELS", options_.sigma, "Of the Gaussian that smooths a surface");
    flags.add("--radius", "N", options_.radius, "A surface is 2 radius + 1 lags on a side");
    flags.add_switch("--keep-mean", options_.keep_mean,
                     "Let a tile's mean take part, which draws the peak toward zero");
    flags.group("Common to all commands");
    cli::declare_execution(flags, common.execution);
  }

  /// Gives the first image's rows, columns and colours, and the side of a surface.
  [[nodiscard]] std::array<Index, 4> open() {
    std::optional<KernelGrid> kernels;
    if (!kernels_.empty()) {
      const auto rasters = io::open_bands(kernels_, {.masks = false});
      std::vector<const ImageSource*> bands(rasters.size());
      std::ranges::transform(rasters, bands.begin(), [](const auto& raster) { return raster.get(); });
      kernels = KernelGrid::from_kernels(bands);
    }
    for (const io::Input& image : images_)
      shots_.emplace_back(files_.emplace_back(image, shot_).shot()).kernels = kernels;
    const Size size = files_.at(0).frame().size;
    return {size.rows, size.cols, shots_.front().colours(), 2 * options_.radius + 1};
  }

  void forward(const io::Array& centres, const io::Array& out) const {
    TileProcessor(common.execution)
        .forward(shots_.at(0), span_of<const Point>(centres, SampleType::float64),
                 span_of<TileSpectrum>(out, SampleType::float32));
  }

  void inverse(const io::Array& spectra, const io::Array& out) const {
    TileProcessor(common.execution)
        .inverse(span_of<const TileSpectrum>(spectra, SampleType::float32),
                 views_of(out, SampleType::float32));
  }

  void correlate(const io::Array& centres, const std::vector<std::vector<std::array<int, 2>>>& groups,
                 const io::Array& out) {
    options_.groups.clear();
    for (const auto& group : groups) {
      std::vector<ShotPair>& pairs = options_.groups.emplace_back();
      for (const auto& [first, second] : group) pairs.push_back({first, second});
    }
    TileProcessor(common.execution)
        .correlate(shots_, span_of<const Point>(centres, SampleType::float64), options_,
                   span_of<float>(out, SampleType::float32));
  }

  void transform(const io::Array& values, TrigTransform across, std::optional<TrigTransform> down,
                 bool inverse) const {
    const auto direction = inverse ? TileProcessor::Direction::inverse : TileProcessor::Direction::forward;
    const auto all = span_of<float>(values, SampleType::float32);
    TileProcessor processor(common.execution);
    down ? processor.transform(all, *down, across, direction) : processor.transform(all, across, direction);
  }

 private:
  std::vector<io::Input> images_;
  io::Input kernels_;
  cli::ShotFlags shot_;
  CorrelationOptions options_;
  std::deque<cli::ShotFile> files_;
  std::vector<Shot> shots_;
};

std::vector<std::array<double, 2>> centres_of(Index rows, Index cols, int ring) {
  const std::vector<Point> points = tile_centres({rows, cols}, ring);
  std::vector<std::array<double, 2>> pairs(points.size());
  std::ranges::transform(points, pairs.begin(), [](Point at) { return std::array{at.row, at.col}; });
  return pairs;
}

}  // namespace

void bind_blocks(nb::module_& module) {
  nb::class_<Interpolator, Job>(module, "Interpolator")
      .def(nb::init<>())
      .def("sample", &Interpolator::sample_at, "image"_a, "points"_a, "carrier"_a, "out"_a, Unlocked())
      .def("oversample", &Interpolator::enlarge, "images"_a, "factor"_a, "by_fft"_a, "out"_a, Unlocked());
  nb::class_<PhaseJob, Job>(module, "PhaseCorrelator")
      .def(nb::init<>())
      .def("run", &PhaseJob::run, Unlocked());

  nb::enum_<TrigTransform>(module, "Trig")
      .value("dct2", TrigTransform::dct2)
      .value("dst2", TrigTransform::dst2)
      .value("dct4", TrigTransform::dct4)
      .value("dst4", TrigTransform::dst4);
  nb::class_<TileJob, Job>(module, "TileProcessor")
      .def(nb::init<>())
      .def("open", &TileJob::open, Unlocked())
      .def("forward", &TileJob::forward, "centres"_a, "out"_a, Unlocked())
      .def("inverse", &TileJob::inverse, "spectra"_a, "out"_a, Unlocked())
      .def("correlate", &TileJob::correlate, "centres"_a, "groups"_a, "out"_a, Unlocked())
      .def("transform", &TileJob::transform, "values"_a, "across"_a, "down"_a.none(), "inverse"_a,
           Unlocked());
  module.def("tile_centres", centres_of, "rows"_a, "cols"_a, "ring"_a);
}

}  // namespace subpix::python
