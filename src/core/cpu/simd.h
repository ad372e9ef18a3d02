// The instruction set that Highway dispatches to.
#pragma once

namespace subpix {

/// The name of the instruction set, such as "AVX2".
[[nodiscard]] const char* simd_target();

/// The number of floats in one vector.
[[nodiscard]] int simd_lanes();

}  // namespace subpix
