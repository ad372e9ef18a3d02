// Warps an image by a shift, a field or a raster of offsets, and writes it. Link subpix::workflow.
#pragma once

#include <optional>
#include <vector>

#include "subpix/resample.h"
#include "subpix/workflow/schema.h"

namespace subpix::workflow {

struct InterpolationRequest {
  ResampleOptions options;  ///< Leave its carriers and its flattening to the members below.
  io::Input sinc_table;     ///< Weights for the sinc kernel: a row for each phase, and a column for each tap.
  io::Input doppler;  ///< Doppler centroids on the secondary's grid, in place of the options' one value.
  CarrierPolynomial carrier;
  /// With both of these, the fringes of the range offset are removed.
  std::optional<RangeAxis> flatten_reference;
  std::optional<RangeAxis> flatten_secondary;
};

struct ResampleRequest : Request {
  io::Input secondary;
  ImageOptions image;  ///< Without a band, every band is resampled.
  io::Output output;
  ReportNames report;
  bool resume = false;  ///< Whether to go on where the same request stopped, if it did.

  /// Exactly one of these two must be set. The first is a field, or a raster whose bands are down and across.
  io::Input offsets;
  std::optional<Offset> shift;
  /// The image that gives the output its grid. By default it is the field's reference, or else the secondary.
  io::Input like;
  ImageOptions like_image;
  InterpolationRequest interpolation;
  /// Whether the offsets alone place the secondary. A field's own origin shift is then added to them.
  bool ignore_georeferencing = false;
};

[[nodiscard]] Schema declare(ResampleRequest& request);

/// The result has an entry for each band.
SummaryOf<std::vector<ResampleSummary>> run(const ResampleRequest& request, const Observer& observer = {});

}  // namespace subpix::workflow
