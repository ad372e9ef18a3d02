// The instruction set that Highway dispatches to.
#pragma once

namespace subpix {

[[nodiscard]] const char* simd_target();

/// Floats in one vector.
[[nodiscard]] int simd_lanes();

}  // namespace subpix
