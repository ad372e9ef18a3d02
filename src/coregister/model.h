// The part of model fitting that is not public.
#pragma once

#include "subpix/coregister.h"

namespace subpix::models {

/// Throws OptionError.
void check(const ModelOptions& options);

}  // namespace subpix::models
