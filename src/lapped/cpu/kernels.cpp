#include "lapped/backend.h"

#include "disparity/ops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lapped/cpu/kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
// Each of these headers needs those above it.
// clang-format off
#include "lapped/cpu/lanes-inl.h"
#include "lapped/transform-inl.h"
#include "lapped/view-inl.h"
#include "lapped/ops-inl.h"
#include "lapped/demosaic-inl.h"
#include "disparity/matching-inl.h"
#include "disparity/fusion-inl.h"
// clang-format on

namespace subpix::lapped::HWY_NAMESPACE {

SUBPIX_STEP void process(const Correlate& op, Index tile) {
  TileSpectrum held[Correlate::kHeldSpectra];
  TileSpectrum* spectra = op.spilled != nullptr ? op.spilled + tile * op.shots * op.colours : held;
  for (int shot = 0; shot < op.shots; ++shot) transform_shot(op, tile, shot, spectra);
  for (int group = 0; group < op.groups; ++group) correlate_group(op, tile, group, spectra);
}

template <class Kind>
void process_range(const Kind& op, Index first, Index end) {
  for (Index item = first; item < end; ++item) process(op, item);
}

void process_range(const disparity::ArrayOp* op, Index first, Index end) {
  std::visit([=](const auto& own) HWY_ATTR { process_range(own, first, end); }, op->which);
}

void run_items(const Op& op, Index first, Index end) {
  std::visit([=](const auto& own) HWY_ATTR { process_range(own, first, end); }, op);
}

}  // namespace subpix::lapped::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix::lapped {

void cpu::run(const Op& op, Index first, Index end) {
  SUBPIX_DISPATCH(run_items)(op, first, end);
}

}  // namespace subpix::lapped
#endif
