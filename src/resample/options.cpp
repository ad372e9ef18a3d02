#include "resample/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/resources.h"
#include "resample/backend.h"
#include "subpix/memory.h"

namespace subpix::resample {
namespace {

bool is_positive(double value) {
  return value > 0 && std::isfinite(value);
}

Polynomial polynomial(const CarrierPolynomial& given) {
  if (!is_positive(std::abs(given.scale.down)) || !is_positive(std::abs(given.scale.across)))
    throw OptionError("carrier-scale", "it must be finite and not zero");
  if (!std::isfinite(given.origin.row + given.origin.col))
    throw OptionError("carrier-origin", "it must be finite");
  Polynomial out{{}, 0, 0, given.origin, {1 / given.scale.down, 1 / given.scale.across}};
  for (const std::vector<double>& row : given.coefficients) {
    if (out.rows == Polynomial::kMaxTerms || std::ssize(row) > Polynomial::kMaxTerms)
      throw OptionError("carrier", fmt::format("powers go up to {}", Polynomial::kMaxTerms - 1));
    if (!std::ranges::all_of(row, [](double value) { return std::isfinite(value); }))
      throw OptionError("carrier", "a coefficient is not finite");
    std::ranges::transform(row, out.coefficient[out.rows++],
                           [](double radians) { return radians / (2 * std::numbers::pi); });
    out.cols = std::max(out.cols, static_cast<int>(row.size()));
  }
  return out;
}

void check_range_axis(const char* option, const RangeAxis& axis) {
  if (std::isfinite(axis.near) && is_positive(axis.spacing) && is_positive(axis.wavelength)) return;
  throw OptionError(option,
                    fmt::format("{},{},{} is not a near range, a positive spacing and a positive wavelength",
                                axis.near, axis.spacing, axis.wavelength));
}

Offsets kind_of(const Warp& warp, Size output) {
  if (warp.down == nullptr && warp.across == nullptr) return Offsets::none;
  if (warp.down == nullptr || warp.across == nullptr || warp.down->info().size != warp.across->info().size)
    throw OptionError("offsets", "down and across must both be given, and have one size");
  if (is_complex(warp.down->info().type) || is_complex(warp.across->info().type))
    throw OptionError("offsets", "they cannot be complex");
  const Size size = warp.down->info().size;
  check_image_size("offsets' raster", size);
  if (std::min(warp.step.rows, warp.step.cols) < 1 || !std::isfinite(warp.first.row + warp.first.col))
    throw OptionError("offsets", "their step must be at least 1, and their first position finite");
  if (warp.step != Size{1, 1} || warp.first != Point{}) return Offsets::lattice;
  if (size == output) return Offsets::per_pixel;
  throw OptionError("offsets", fmt::format("they are {}x{}, but the output is {}x{}", size.rows, size.cols,
                                           output.rows, output.cols));
}

}  // namespace

void check(const ResampleOptions& options) {
  if (options.doppler && !std::isfinite(*options.doppler))
    throw OptionError("doppler", fmt::format("{} is not a finite number", *options.doppler));
  if (!is_positive(options.line_rate))
    throw OptionError("line-rate", fmt::format("{} is not a positive number", options.line_rate));
  if (options.flattening) {
    check_range_axis("flatten-reference", options.flattening->reference);
    check_range_axis("flatten-secondary", options.flattening->secondary);
  }
}

std::vector<Polynomial> polynomials(const ResampleOptions& options) {
  std::vector<Polynomial> all(options.carriers.size());
  std::ranges::transform(options.carriers, all.begin(), polynomial);
  return all;
}

Fringe fringe(const ResampleOptions& options) {
  if (!options.flattening) return {};
  const auto& [first, second] = *options.flattening;
  return {true, std::remainder(2 * (second.near / second.wavelength - first.near / first.wavelength), 1),
          -2 * first.spacing / first.wavelength, 2 * second.spacing / second.wavelength};
}

Geometry geometry(const Warp& warp, Size output, Size secondary, int taps) {
  check_reach("shift", warp.shift);
  const Offsets kind = kind_of(warp, output);
  const Size samples = kind == Offsets::none ? Size{1, 1} : warp.down->info().size;
  const auto axis = [&](double shift, double first, Index step, Index count, Index length) {
    const double whole = std::round(shift);
    return Axis{static_cast<int>(whole),       shift - whole,           first,
                1 / static_cast<double>(step), static_cast<int>(count), taps,
                static_cast<int>(length)};
  };
  return {kind, axis(warp.shift.down, warp.first.row, warp.step.rows, samples.rows, secondary.rows),
          axis(warp.shift.across, warp.first.col, warp.step.cols, samples.cols, secondary.cols)};
}

Index rows_within(Index memory, Index row_bytes, Index wanted) {
  if (memory == 0) return wanted;
  if (memory >= row_bytes) return std::min(memory / row_bytes, wanted);
  throw TooLittleMemory("one row of this image", row_bytes, memory);
}

}  // namespace subpix::resample
