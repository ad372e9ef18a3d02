// The refiner of shapes on the CPU.
#include <numeric>

#include "core/rect.h"
#include "offsets/cpu/kernels.h"
#include "offsets/refine/one_side.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "offsets/cpu/shape.cpp"
#include <hwy/foreach_target.h>

#include "offsets/cpu/sampler-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {
namespace {

using offsets::ShapedWindow;
using offsets::ShapeKernel;
using offsets::ShapeSums;
using shapes::kRun;
using shapes::Run;
using shapes::Sampler;

/// Sums a strip of columns at a time, from the top down. A lane keeps to its column, so the powers of x can
/// wait for the end of the strip. The products are plain arithmetic, which the compiler spreads over a run's
/// samples.
struct SumPartsByRun {
  Sampler* sampler;

  template <int kTerms, class Products>
  void sum(const ShapedWindow& window, Products products, ShapeSums& out) const {
    constexpr int kProducts = ShapeSums::kProducts;
    constexpr int kDegree = ShapeSums::degree(kTerms - 1);
    const offsets::ShapeLattice& lattice = window.lattice;
    sampler->prepare(window);
    std::ranges::fill(out.parts, ShapeSums::Products{});
    float moments[ShapeSums::count(kTerms)][kRun]{};
    for (int x = 0; x < lattice.cols; x += kRun) {
      float by_power[2 * kDegree + 1][kProducts][kRun]{};
      for (int first = 0; first < offsets::kParts; first += offsets::kPartsPerSide) {
        const Rect rows = lattice.part(first);
        float lanes[kProducts][kRun]{};
        for (auto y = static_cast<int>(rows.row); y < rows.end_row(); ++y) {
          Run run;
          sampler->fetch(window, y, x, run);
          const float down = lattice.unit_place(y, x).down;
#pragma GCC unroll 1
          for (int k = 0; k < kRun; ++k) {
            ShapeSums::Products own = products(run.at(k));
            SUBPIX_FLAT
            for (int i = 0; i < kProducts; ++i) {
              lanes[i][k] += own[i];
              const int powers =
                  i < ShapeSums::kPull ? 0 : (i < ShapeSums::kStiffness ? kDegree : 2 * kDegree);
              SUBPIX_FLAT
              for (int power = 1; power <= 2 * kDegree; ++power) {
                if (power <= powers) by_power[power][i][k] += own[i] *= down;
              }
            }
          }
        }
        add_to_parts(lattice, first, x, lanes, out);
        for (int i = 0; i < kProducts; ++i) {
          for (int k = 0; k < kRun; ++k) by_power[0][i][k] += lanes[i][k];
        }
      }
      float across[2 * kDegree + 1][kRun];
      for (int k = 0; k < kRun; ++k) {
        across[0][k] = 1;
        for (int power = 1; power <= 2 * kDegree; ++power)
          across[power][k] = across[power - 1][k] * lattice.unit_place(0, x + k).across;
      }
      for (int i = kProducts; i < ShapeSums::count(kTerms); ++i) {
        const ShapeSums::Moment moment = kMoments[i];
        for (int k = 0; k < kRun; ++k)
          moments[i][k] += by_power[moment.y][moment.product][k] * across[moment.x][k];
      }
    }
    for (int i = kProducts; i < ShapeSums::count(kTerms); ++i)
      out.all[i] = std::reduce(moments[i], moments[i] + kRun);
  }

  /// Shares out a strip's sums among the row of parts that begins with `first`.
  static void add_to_parts(const offsets::ShapeLattice& lattice, int first, int x,
                           const float (&lanes)[ShapeSums::kProducts][kRun], ShapeSums& out) {
    for (int index = first; index < first + offsets::kPartsPerSide; ++index) {
      const Rect part = lattice.part(index);
      for (Index k = std::max<Index>(part.col - x, 0); k < std::min<Index>(part.end_col() - x, kRun); ++k) {
        for (int i = 0; i < ShapeSums::kProducts; ++i) out.parts[index][i] += lanes[i][k];
      }
    }
  }

  static constexpr auto kMoments = [] {
    std::array<ShapeSums::Moment, ShapeSums::kMost> moments{};
    for (int i = ShapeSums::kProducts; i < ShapeSums::kMost; ++i) moments[i] = ShapeSums::moment_at(i);
    return moments;
  }();
};

// Flattening draws the shared code into this function, and so into its instruction set.
HWY_FLATTEN void fit_window_shape(const offsets::Setup& setup, const offsets::Window& window,
                                  const offsets::Search& search, const ShapeKernel& kernel,
                                  const offsets::Planes& reference, const offsets::Planes& secondary,
                                  offsets::cpu::ShapeBuffers& buffers, offsets::FitWorkspace& w,
                                  offsets::Evidence& out) {
  Sampler sampler(setup, window, out.gradient, secondary, buffers);
  offsets::refine_shape(SerialTeam{}, setup, window, search,
                        offsets::ShapeInputs<SumPartsByRun>{kernel, reference, secondary, {&sampler}}, w,
                        out);
}

HWY_FLATTEN void fit_window_side(const offsets::Setup& setup, const offsets::SideStart& side,
                                 const ShapeKernel& kernel, const offsets::Planes& reference,
                                 const offsets::Planes& secondary, offsets::cpu::ShapeBuffers& buffers,
                                 float* scratch, offsets::Outcome& out) {
  offsets::SideWorkspace w{};
  Sampler sampler(setup, side.window, side.shape.gradient, secondary, buffers);
  offsets::fit_one_side(SerialTeam{}, setup, side,
                        offsets::ShapeInputs<SumPartsByRun>{kernel, reference, secondary, {&sampler}},
                        scratch, w, out);
}

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix {

void offsets::cpu::run_shape(const Setup& setup, const Window& window, const Search& search,
                             const ShapeKernel& kernel, const Planes& reference, const Planes& secondary,
                             ShapeBuffers& buffers, FitWorkspace& w, Evidence& out) {
  SUBPIX_DISPATCH(fit_window_shape)(setup, window, search, kernel, reference, secondary, buffers, w, out);
}

offsets::Outcome offsets::cpu::run_one_side(const Setup& setup, const SideStart& side,
                                            const ShapeKernel& kernel, const Planes& reference,
                                            const Planes& secondary, ShapeBuffers& buffers,
                                            Buffer<float>& scratch) {
  Outcome out;
  SUBPIX_DISPATCH(fit_window_side)
  (setup, side, kernel, reference, secondary, buffers, scratch.reserve(one_side_floats(setup.window)), out);
  return out;
}

}  // namespace subpix
#endif
