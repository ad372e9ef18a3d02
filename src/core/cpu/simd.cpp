#include "core/cpu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/simd.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {

const char* target() {
  return hwy::TargetName(HWY_TARGET);
}

int lanes() {
  return kLanes;
}

}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix {

const char* simd_target() {
  return SUBPIX_DISPATCH(target)();
}

int simd_lanes() {
  return SUBPIX_DISPATCH(lanes)();
}

}  // namespace subpix
#endif
