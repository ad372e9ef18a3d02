// The bands of gradients, strain and strain rates in a field file.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "subpix/io/field_file.h"
#include "subpix/strain.h"
#include "subpix/velocity.h"

namespace subpix::io {

/// Returns each window's scale on the ground or, where that is not to be had, in the map's own unit. The
/// result is empty if nothing gives the pixels' shape.
[[nodiscard]] std::vector<GroundScale> pixel_shapes(const Frame& reference, const Grid& grid);

/// Returns the gradients and the strain, then their errors, and then with `velocity` the rates and theirs.
/// With no `scales` the pixels are square.
[[nodiscard]] std::vector<DerivedBand> strain_bands(const Field& field, const StrainOptions& options,
                                                    std::span<const Size> merged_windows,
                                                    std::span<const GroundScale> scales,
                                                    const std::optional<VelocityOptions>& velocity);

}  // namespace subpix::io
