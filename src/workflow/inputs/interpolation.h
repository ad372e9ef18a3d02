// Checks and opens what resampling reads besides its image.
#pragma once

#include <memory>

#include "subpix/workflow/resample.h"
#include "workflow/inputs/images.h"

namespace subpix::workflow {

/// Reads a table of weights into the kernel's options, unless `table` is empty.
void read_sinc_table(const io::Input& table, KernelOptions& kernel, OpenedInputs& inputs);

struct InterpolationInputs {
  ResampleOptions options;  ///< The request's, with its table, its carrier and its flattening.
  std::unique_ptr<ImageSource>
      doppler;  ///< The raster of Doppler centroids, or null if the request names none.
};

[[nodiscard]] InterpolationInputs open_interpolation(const InterpolationRequest& request,
                                                     const io::Raster& secondary, OpenedInputs& inputs);

}  // namespace subpix::workflow
