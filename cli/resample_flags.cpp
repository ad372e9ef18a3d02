#include "resample_flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace subpix::cli {
namespace {

// Cycles per row. The ends of a TOPS burst reach about 5.
constexpr double kMostLikelyDoppler = 10;

/// Fill usually reaches a top corner, which is also the cheapest place to look.
bool begins_with_zeros(const ImageSource& image) {
  constexpr Index kSide = 16;
  const Size size = image.info().size;
  const Index row_bytes = kSide * sample_bytes(image.info().type);
  if (image.info().no_data || std::min(size.rows, size.cols) < 2 * kSide) return false;
  std::vector<char> bytes(kSide * row_bytes);
  return std::ranges::any_of(std::array{Index{0}, size.cols - kSide}, [&](Index col) {
    image.read({0, col, kSide, kSide}, bytes.data(), row_bytes);
    return std::ranges::count(bytes, 0) == std::ssize(bytes);
  });
}

void add_range(Flags& flags, const std::string& name, std::optional<RangeAxis>& target,
               const std::string& help) {
  flags.add_custom(name, "NEAR,SPACING,WAVELENGTH", help, "", [&target](std::string_view text) {
    std::vector<double> metres;
    parse(text, metres);
    if (metres.size() != 3) throw BadValue("three lengths in metres");
    target = {metres[0], metres[1], metres[2]};
  });
}

void read_sinc_table(const io::Input& file, KernelOptions& kernel, Inputs& inputs) {
  constexpr Index kMostWeights = Index{1} << 21;
  if (kernel.type != KernelType::sinc) throw InputError("it needs --kernel sinc");
  auto raster = io::open_raster(file, {.band = 1});
  const Size size = inputs.frames.emplace_back(raster->frame()).size;
  if (size.cols < 2 || size.cols > Piecewise<float>::kMaxTaps || size.area() > kMostWeights ||
      (kernel.taps != 0 && kernel.taps != size.cols)) {
    throw InputError(fmt::format("{}: {}x{} is not a row for each phase and a column for each tap", file.name,
                                 size.rows, size.cols));
  }
  kernel.taps = static_cast<int>(size.cols);
  kernel.sinc.table = io::read_numbers(*io::unpacked(std::move(raster)), {0, 0, size.rows, size.cols});
}

}  // namespace

void KernelFlags::declare(Flags& flags, KernelOptions& kernel) {
  using enum KernelType;
  flags.add_choice("--kernel", {optimal, nearest, bilinear, bicubic, spline, sinc}, kernel.type,
                   "optimal has the least error; use nearest for labels");
  flags.add_custom("--taps", "N", "On each axis, for optimal, spline and sinc", "8; spline 6",
                   [&kernel](std::string_view text) {
                     parse(text, kernel.taps);
                     if (kernel.taps < 1) throw BadValue("a whole number from 1 up");
                   });
  flags.add("--sinc-phases", "N", kernel.sinc.phases, "Positions tabulated between two pixels");
  flags.add("--sinc-beta", "SHARE", kernel.sinc.beta, "The sinc's cut-off, over the sampling limit");
  flags.add("--sinc-pedestal", "HEIGHT", kernel.sinc.pedestal,
            "Of its window's ends: 0 is Hann, 1 no window");
  flags.add("--sinc-table", "RASTER", sinc_file_,
            "Your own weights: a row for each phase, a column for each tap");
}

void KernelFlags::open(KernelOptions& kernel, Inputs& inputs) const {
  if (!sinc_file_.empty()) blame("sinc-table", [&] { read_sinc_table(sinc_file_, kernel, inputs); });
}

void ResampleFlags::declare(Flags& flags) {
  flags.group("Interpolation");
  kernel_.declare(flags, options.kernel);
  flags.add_custom("--bandwidth", "B|DOWN,ACROSS", "The share of the sampling rate that the spectrum fills",
                   "auto", [this](std::string_view text) {
                     options.bandwidth.reset();
                     if (text == "auto") return;
                     std::vector<double> shares;
                     parse(text, shares);
                     if (shares.size() > 2) throw BadValue("one number or two");
                     options.bandwidth = {shares.front(), shares.back()};
                   });
  declare_radar(flags);
}

void ResampleFlags::declare_radar(Flags& flags) {
  flags.group("Complex radar images (giving --doppler or --carrier turns estimation off)");
  flags.add_custom("--doppler", "auto|VALUE|RASTER",
                   "The centroid in cycles per row; a raster is on SEC's grid", "auto",
                   [this](const Value& value) {
                     options.doppler.reset();
                     doppler_file_ = {};
                     try {
                       if (value.text != "auto") parse(value, options.doppler);
                     } catch (const BadValue&) {
                       parse(value, doppler_file_);
                     }
                   });
  flags.add("--line-rate", "HZ", line_rate_, "Rows a second; --doppler is then in Hz");
  flags.add_custom("--carrier", "C00,C01;C10,...",
                   "A phase in radians: the sum of Cij row^i col^j on SEC's grid", "",
                   [this](std::string_view text) {
                     carrier_.coefficients.clear();
                     for (const std::string_view row : split(text, ';'))
                       parse(row, carrier_.coefficients.emplace_back());
                   });
  flags.add("--carrier-origin", "ROW,COL", carrier_origin_, "Subtracted from its row and column,");
  flags.add("--carrier-scale", "ROWS,COLS", carrier_.scale, "which are then divided by these");
  add_range(flags, "--flatten-reference", reference_range_,
            "Remove the fringes of the range offset; in metres");
  add_range(flags, "--flatten-secondary", secondary_range_, "Needed with it");
}

void ResampleFlags::doubt_doppler(double value, Inputs& inputs) const {
  if (const double cycles = value / options.line_rate; std::abs(cycles) > kMostLikelyDoppler) {
    inputs.warnings.push_back(
        fmt::format("a Doppler centroid of {:.4g} cycles per row is implausible; {}", cycles,
                    line_rate_ ? "check --line-rate" : "if it is in Hz, give --line-rate"));
  } else if (doppler_file_.empty() && options.line_rate > 100 && value != 0 && std::abs(value) < 1) {
    inputs.warnings.push_back(fmt::format(
        "a Doppler centroid of {} Hz is implausible; if it is in cycles per row, leave out --line-rate",
        value));
  }
}

std::unique_ptr<ImageSource> ResampleFlags::open(const io::Raster& secondary, Inputs& inputs) {
  kernel_.open(options.kernel, inputs);
  const bool has_doppler = options.doppler || !doppler_file_.empty();
  if (line_rate_ && !has_doppler) throw OptionError("line-rate", "it needs --doppler in Hz");
  options.line_rate = line_rate_.value_or(1);
  carrier_.origin = {carrier_origin_.down, carrier_origin_.across};
  if (!carrier_.coefficients.empty()) options.carriers = {carrier_};
  if (reference_range_.has_value() != secondary_range_.has_value())
    throw OptionError("flatten-reference", "it and --flatten-secondary need each other");
  if (reference_range_) options.flattening = {*reference_range_, *secondary_range_};

  if (!is_complex(secondary.info().type) && (options.doppler.value_or(0) != 0 || !doppler_file_.empty() ||
                                             !options.carriers.empty() || options.flattening)) {
    inputs.warnings.push_back(secondary.frame().name + " is real, so the radar flags have no effect");
  }
  if (begins_with_zeros(secondary))
    inputs.warnings.push_back(
        secondary.frame().name +
        " has a corner of zeros, which count as data; if they are fill, give --no-data 0");
  if (options.doppler) doubt_doppler(*options.doppler, inputs);
  std::unique_ptr<ImageSource> doppler;
  if (doppler_file_.empty()) return doppler;
  blame("doppler", [&] {
    auto raster = io::open_raster(doppler_file_, {.band = 1});
    io::require_same_grid(secondary.frame(), inputs.frames.emplace_back(raster->frame()));
    doppler = io::unpacked(std::move(raster));
  });
  const Size size = doppler->info().size;
  doubt_doppler(io::read_numbers(*doppler, {size.rows / 2, size.cols / 2, 1, 1})[0], inputs);
  return doppler;
}

}  // namespace subpix::cli
