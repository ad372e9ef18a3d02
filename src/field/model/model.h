// The part of model fitting that is not public.
#pragma once

#include "subpix/model.h"

namespace subpix::models {

/// Throws OptionError if an option is out of range.
void check(const ModelOptions& options);

/// Does what fit_model() does, given the size of window for each value of Match::window. `progress` can
/// cancel it.
[[nodiscard]] Model fit(const Field& field, Size reference, const ModelOptions& options,
                        std::span<const Size> windows, const Progress& progress);

}  // namespace subpix::models
