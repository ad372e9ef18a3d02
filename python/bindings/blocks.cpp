// The building blocks: interpolators, phase correlation and the tile processor.
#include <algorithm>
#include <deque>

#include "job.h"
#include "subpix/phase_correlation.h"
#include "workflow/inputs/inputs.h"
#include "workflow/inputs/shots.h"
#include "workflow/schema/builder.h"
#include "workflow/summaries/draft.h"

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

/// A building block works on the caller's arrays, so its memory option is all for the job's own buffers.
class Block : public Job {
 protected:
  /// Adds the options that every block has, and takes the schema.
  void finish(workflow::SchemaBuilder& builder) {
    builder.group("Resources");
    workflow::add_resources(builder, execution_.device, execution_.threads, execution_.memory);
    schema = builder.finish();
  }

  Execution execution_;
};

class Interpolator final : public Block {
 public:
  Interpolator() {
    workflow::SchemaBuilder builder;
    workflow::add_kernel(builder, options_, sinc_table_);
    builder.add("bandwidth", "SHARE", bandwidth_,
                "Of the sampling rate that the spectrum fills, for optimal");
    finish(builder);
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
                {carrier[0], carrier[1], carrier[2]}, image.memory, execution_);
    });
  }

  void enlarge(const io::Array& images, int factor, bool by_fft, const io::Array& out) {
    with_type_of(images, [&]<class T>(T) {
      const auto in = span_of<const T>(images, sample_type_of<T>());
      const auto values = span_of<T>(out, sample_type_of<T>());
      require_room(values.size == in.size * factor * factor && out.memory == in.memory);
      const Batch<T> batch{in.data, images.size, std::ssize(images.bands)};
      if (by_fft) return oversample_by_fft(batch, factor, values.data, in.memory, execution_);
      oversample(batch, factor, kernel(), values.data, in.memory, execution_);
    });
  }

 private:
  [[nodiscard]] Kernel kernel() {
    workflow::OpenedInputs unused;
    workflow::read_sinc_table(sinc_table_, options_, unused);
    return Kernel(options_, bandwidth_);
  }

  io::Input sinc_table_;
  KernelOptions options_;
  double bandwidth_ = Kernel::kUsualBandwidth;
};

class PhaseJob final : public Block {
 public:
  PhaseJob() {
    workflow::SchemaBuilder builder;
    workflow::add_pair(builder, pair_);
    builder.group("Peaks");
    builder.add("peaks", "N", options_.peaks, "How many to find, from 1 to 64");
    builder.add("min-distance", "PIXELS", options_.min_distance, "From each peak to the higher ones");
    builder.add("min-overlap", "N", options_.min_overlap, "Pixels on each axis, or a reading is left out");
    builder.add_switch("raw-scores", options_.raw_scores, "Score the pixels as they are, not band-passed");
    builder.add_switch("double-precision", options_.double_precision, "For the transforms");
    finish(builder);
  }

  [[nodiscard]] std::string run() const {
    const auto reference = workflow::open_image(pair_.reference, pair_.reference_only.over(pair_.both));
    const auto secondary = workflow::open_image(pair_.secondary, pair_.secondary_only.over(pair_.both));
    const PhaseCorrelation found = PhaseCorrelator(options_, execution_).run(*reference, *secondary);
    const auto reading_as_json = [](const Reading& one) {
      return workflow::Json{one.shift.row, one.shift.col, one.ncc, one.significance};
    };
    workflow::Json json = {{"period", {found.period.rows, found.period.cols}},
                           {"best", found.best ? reading_as_json(*found.best) : workflow::Json()},
                           {"peaks", workflow::Json::array()}};
    for (const PhasePeak& peak : found.peaks) {
      workflow::Json readings = workflow::Json::array();
      for (const Reading& reading : peak.readings) readings.push_back(reading_as_json(reading));
      json["peaks"].push_back({peak.at.row, peak.at.col, peak.height, readings});
    }
    return workflow::dumped(json);
  }

 private:
  workflow::ImagePair pair_;
  PhaseCorrelationOptions options_;
};

class TileJob final : public Block {
 public:
  TileJob() {
    workflow::SchemaBuilder builder;
    builder.add_images(images_, "");
    workflow::add_shot(builder, shot_);
    builder.add("kernels", "RASTER", kernels_, "Of 15x15 taps, side by side, to convolve the tiles with");
    builder.group("Correlation");
    builder.add("fat-zero", "POWER", options_.fat_zero,
                "Cross-power below it is damped; by default it follows the noise");
    builder.add("sigma", "PIXELS", options_.sigma, "Of the Gaussian that smooths a surface");
    builder.add("radius", "N", options_.radius, "A surface is 2 radius + 1 lags on a side");
    builder.add_switch("keep-mean", options_.keep_mean,
                       "Let a tile's mean take part, which draws the peak toward zero");
    finish(builder);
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
    TileProcessor(execution_)
        .forward(shots_.at(0), span_of<const Point>(centres, SampleType::float64),
                 span_of<TileSpectrum>(out, SampleType::float32));
  }

  void inverse(const io::Array& spectra, const io::Array& out) const {
    TileProcessor(execution_)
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
    TileProcessor(execution_)
        .correlate(shots_, span_of<const Point>(centres, SampleType::float64), options_,
                   span_of<float>(out, SampleType::float32));
  }

  void transform(const io::Array& values, TrigTransform across, std::optional<TrigTransform> down,
                 bool inverse) const {
    const auto direction = inverse ? TileProcessor::Direction::inverse : TileProcessor::Direction::forward;
    const auto all = span_of<float>(values, SampleType::float32);
    TileProcessor processor(execution_);
    down ? processor.transform(all, *down, across, direction) : processor.transform(all, across, direction);
  }

 private:
  std::vector<io::Input> images_;
  io::Input kernels_;
  workflow::ShotOptions shot_;
  CorrelationOptions options_;
  std::deque<workflow::ShotFile> files_;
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
