#include "workflow/inputs/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace subpix::workflow {
namespace {

// This is in cycles per row, of which the ends of a TOPS burst reach about 5.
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

/// Warns of a Doppler centroid that was probably given in the wrong unit.
void doubt_doppler(double value, const InterpolationRequest& request, OpenedInputs& inputs) {
  const double line_rate = request.options.line_rate;
  if (const double cycles = value / line_rate; std::abs(cycles) > kMostLikelyDoppler) {
    inputs.warnings.push_back(
        fmt::format("a Doppler centroid of {:.4g} cycles per row is implausible; {}", cycles,
                    line_rate != 1 ? "check `line-rate`" : "if it is in Hz, give `line-rate`"));
  } else if (request.doppler.empty() && line_rate > 100 && value != 0 && std::abs(value) < 1) {
    inputs.warnings.push_back(fmt::format(
        "a Doppler centroid of {} Hz is implausible; if it is in cycles per row, leave out `line-rate`",
        value));
  }
}

}  // namespace

void read_sinc_table(const io::Input& table, KernelOptions& kernel, OpenedInputs& inputs) {
  constexpr Index kMostWeights = Index{1} << 21;
  if (table.empty()) return;
  with_option_context("sinc-table", [&] {
    if (kernel.type != KernelType::sinc) throw InputError("it needs `kernel=sinc`");
    auto raster = io::open_raster(table, {.band = 1});
    const Size size = inputs.frames.emplace_back(raster->frame()).size;
    if (size.cols < 2 || size.cols > Piecewise<float>::kMaxTaps || size.area() > kMostWeights ||
        (kernel.taps != 0 && kernel.taps != size.cols)) {
      throw InputError(fmt::format("{}: {}x{} is not a row for each phase and a column for each tap",
                                   table.name, size.rows, size.cols));
    }
    kernel.taps = static_cast<int>(size.cols);
    kernel.sinc.table = io::read_numbers(*io::unpacked(std::move(raster)), {0, 0, size.rows, size.cols});
  });
}

InterpolationInputs open_interpolation(const InterpolationRequest& request, const io::Raster& secondary,
                                       OpenedInputs& inputs) {
  ResampleOptions options = request.options;
  if (!options.carriers.empty() || options.flattening)
    throw InputError(
        "set the carrier and the flattening in the request, where they are recorded, and not in its options");
  read_sinc_table(request.sinc_table, options.kernel, inputs);
  if (options.line_rate != 1 && !options.doppler && request.doppler.empty())
    throw OptionError("line-rate", "it needs `doppler` in Hz");
  if (!request.carrier.coefficients.empty()) options.carriers = {request.carrier};
  if (request.flatten_reference.has_value() != request.flatten_secondary.has_value())
    throw OptionError("flatten-reference", "it and `flatten-secondary` need each other");
  if (request.flatten_reference)
    options.flattening = {*request.flatten_reference, *request.flatten_secondary};

  const std::string& name = secondary.frame().name;
  if (!is_complex(secondary.info().type) && (options.doppler.value_or(0) != 0 || !request.doppler.empty() ||
                                             !options.carriers.empty() || options.flattening))
    inputs.warnings.push_back(name + " is real, so the radar options have no effect");
  // An annotation says which samples are valid, so its zeros are not taken for data.
  const std::shared_ptr<const Swath>& swath = secondary.frame().swath;
  if ((!swath || swath->bursts.empty()) && begins_with_zeros(secondary))
    inputs.warnings.push_back(
        name + " has a corner of zeros, which count as data; if they are fill, give `no-data=0`");
  if (options.doppler) doubt_doppler(*options.doppler, request, inputs);
  if (request.doppler.empty()) return {options, nullptr};

  std::unique_ptr<io::Raster> raster = inputs.open_on_grid("doppler", request.doppler, secondary.frame());
  if (is_complex(raster->info().type))
    throw OptionError("doppler", request.doppler.name + ": its samples cannot be complex");
  std::unique_ptr<ImageSource> doppler = io::unpacked(std::move(raster));
  const Size size = doppler->info().size;
  doubt_doppler(io::read_numbers(*doppler, {size.rows / 2, size.cols / 2, 1, 1})[0], request, inputs);
  return {options, std::move(doppler)};
}

}  // namespace subpix::workflow
