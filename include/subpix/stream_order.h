// For callers that hold device arrays but do not link CUDA themselves.
#pragma once

namespace subpix {

/// Returns once the GPU that holds `array` has done all the work on its legacy default stream. Jobs run on
/// streams of their own, which wait for no other. Throws InputError if no GPU holds it.
void wait_for_default_stream(const void* array);

}  // namespace subpix
