// The part of model fitting that is not public.
#pragma once

#include "subpix/coregister.h"

namespace subpix::models {

/// Throws OptionError.
void check(const ModelOptions& options);

/// As fit_model, given the size of window for each value of Match::window. `progress` can cancel it.
[[nodiscard]] Model fit(const Field& field, Size reference, const ModelOptions& options,
                        std::span<const Size> windows, const Progress& progress);

}  // namespace subpix::models
