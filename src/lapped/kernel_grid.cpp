#include "lapped/kernel_grid.h"

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <Eigen/Core>
#include <numbers>

#include "core/option_ranges.h"
#include "dsp/cpu/decode.h"
#include "lapped/filters.h"
#include "lapped/wiener.h"
#include "subpix/error.h"

namespace subpix {
namespace {

using Eigen::MatrixXcd;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using lapped::Shift;
using lapped::ShiftedKernel;

TileSpectrum spectrum_of(const MatrixXd& taps) {
  static const MatrixXcd kWaves = [] {
    VectorXd frequencies(kTileSide);
    for (int lane = 0; lane < kTileSide; ++lane) frequencies[lane] = lapped::frequency(lane);
    MatrixXcd all = lapped::tap_waves(frequencies);
    // Two windows u pixels apart overlap by this much.
    for (int u = 0; u < kPsfSide; ++u)
      all.col(u) /= std::cos(std::numbers::pi * (u - lapped::kPsfReach) / kTileSide);
    return all;
  }();
  const MatrixXcd bins = MatrixXcd(kWaves * taps).lazyProduct(kWaves.topRows(8).transpose());
  TileSpectrum spectrum{};
  for (int k = 0; k < 8; ++k) {
    for (int lane = 0; lane < kTileSide; ++lane) {
      spectrum.real[k][lane] = static_cast<float>(bins(lane, k).real());
      spectrum.imag[k][lane] = static_cast<float>(bins(lane, k).imag());
    }
  }
  return spectrum;
}

Size check_rasters(std::span<const ImageSource* const> rasters) {
  constexpr Index kMostNodes = Index{1} << 18;
  if (rasters.size() != 1 && rasters.size() != 3)
    throw InputError(fmt::format("there are {} bands, not one, or red, green and blue", rasters.size()));
  const Size size = rasters[0]->info().size;
  for (const ImageSource* raster : rasters) {
    if (is_complex(raster->info().type)) throw InputError("the samples are complex");
    if (raster->info().size != size) throw InputError("the bands differ in size");
  }
  if (size.area() == 0 || size.rows % kPsfSide != 0 || size.cols % kPsfSide != 0)
    throw InputError(
        fmt::format("{0}x{1} pixels is not a whole number of {2}x{2} cells", size.rows, size.cols, kPsfSide));
  const Size nodes{size.rows / kPsfSide, size.cols / kPsfSide};
  if (nodes.area() > kMostNodes)
    throw InputError(fmt::format("{} cells is over the limit of {}", nodes.area(), kMostNodes));
  return nodes;
}

/// A function that returns what is wrong with a cell, or null if nothing is.
using Fault = const char* (*)(const MatrixXd& taps);

const char* kernel_fault(const MatrixXd& taps) {
  return taps.allFinite() ? nullptr : "has missing values";
}

const char* psf_fault(const MatrixXd& taps) {
  if (const char* fault = kernel_fault(taps)) return fault;
  if (!(taps.sum() > 0.25 * taps.cwiseAbs().sum()))
    return "is empty or largely negative, so it is no point-spread function";
  // The rim holds a quarter of a cell that is even, as a photograph or a point on a bright background nearly
  // is.
  const double rim = taps.sum() - taps.block(1, 1, kPsfSide - 2, kPsfSide - 2).sum();
  return rim > 0.2 * taps.sum()
             ? "does not fade toward its rim, so it is no point-spread function; subtract any background"
             : nullptr;
}

/// Calls use(entry, taps) for each cell, from several threads. Any `watch` is consulted before each row of
/// cells.
void each_cell(std::span<const ImageSource* const> rasters, Fault fault, Watch* watch,
               const std::function<void(Index, const MatrixXd&)>& use) {
  const Size nodes = check_rasters(rasters);
  const Index colours = std::ssize(rasters);
  tbb::parallel_for(Index{0}, nodes.rows * colours, [&](Index line) {
    if (watch != nullptr) watch->advance(0);
    const Index row = line / colours;
    const Index colour = line % colours;
    const Rect area{row * kPsfSide, 0, kPsfSide, nodes.cols * kPsfSide};
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> cells(area.rows, area.cols);
    Buffer<std::uint8_t> scratch;
    dsp::cpu::decode_area<double>(*rasters[colour], area, {cells.data(), area.cols, area}, {}, scratch);
    for (Index col = 0; col < nodes.cols; ++col) {
      const MatrixXd taps = cells.middleCols(col * kPsfSide, kPsfSide);
      if (const char* cause = fault(taps))
        throw InputError(
            fmt::format("the cell in row {}, column {} of band {} {}", row, col, colour + 1, cause));
      use((row * nodes.cols + col) * colours + colour, taps);
    }
  });
}

KernelGrid read_grid(std::span<const ImageSource* const> rasters, Fault fault, Watch* watch,
                     const std::function<ShiftedKernel(const MatrixXd&)>& make) {
  const Size nodes = check_rasters(rasters);
  const Index entries = nodes.area() * std::ssize(rasters);
  KernelGrid::Data data{nodes, static_cast<int>(rasters.size()), std::vector<TileSpectrum>(entries),
                        std::vector<Shift>(entries)};
  each_cell(rasters, fault, watch, [&](Index entry, const MatrixXd& taps) {
    const ShiftedKernel kernel = make(taps);
    data.spectra[entry] = spectrum_of(kernel.taps);
    data.shifts[entry] = kernel.shift;
  });
  return std::move(data).grid();
}

}  // namespace

void lapped::check_noise(double noise) {
  ranges::kNoiseRatio.check(noise);
}

KernelGrid lapped::invert_psfs(std::span<const ImageSource* const> rasters, double noise, Watch* watch) {
  check_noise(noise);
  return read_grid(rasters, psf_fault, watch,
                   [&](const MatrixXd& taps) { return wiener_inverse(taps / taps.sum(), noise); });
}

void check_psfs(std::span<const ImageSource* const> rasters) {
  each_cell(rasters, psf_fault, nullptr, [](Index /*entry*/, const MatrixXd& /*taps*/) {});
}

KernelGrid KernelGrid::from_kernels(std::span<const ImageSource* const> rasters) {
  return read_grid(rasters, kernel_fault, nullptr, [](const MatrixXd& taps) {
    return ShiftedKernel{taps, {}};
  });
}

KernelGrid KernelGrid::from_psfs(std::span<const ImageSource* const> rasters, double noise) {
  return lapped::invert_psfs(rasters, noise, nullptr);
}

Size KernelGrid::nodes() const {
  return data_->nodes;
}

int KernelGrid::colours() const {
  return data_->colours;
}

}  // namespace subpix
