// Refusals that several readers make in the same words. Each throws InputError.
#pragma once

#include <string>
#include <string_view>
#include <system_error>

#include "subpix/geometry.h"

namespace subpix::io {

/// Refuses a band that is neither 0, which leaves the choice open, nor from 1 to `count`.
void require_band(const std::string& name, int band, Index count);

[[noreturn]] void refuse_unopened(const std::string& name, const std::error_code& cause);

/// Refuses a file whose version of `format` is later than the latest that this library reads.
[[noreturn]] void refuse_version(const std::string& name, std::string_view format, std::string_view found,
                                 std::string_view latest);

}  // namespace subpix::io
