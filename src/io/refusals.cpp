#include "io/refusals.h"

#include <fmt/format.h>

#include "io/limits.h"
#include "subpix/error.h"
#include "subpix/execution.h"

namespace subpix::io {

void Limit::check(std::size_t count, std::string_view where) const {
  if (count <= most) return;
  throw InputError(
      fmt::format("{}: has more than {} {}, which is the limit", where, fmt::group_digits(most), what));
}

void require_band(const std::string& name, int band, Index count) {
  if (band < 0 || band > count)
    throw InputError(fmt::format("{}: has no band {}; its last is {}", name, band, count));
}

void refuse_unopened(const std::string& name, const std::error_code& cause) {
  throw InputError(name + ": cannot be opened: " + cause.message());
}

void refuse_version(const std::string& name, std::string_view format, std::string_view found,
                    std::string_view latest) {
  throw InputError(fmt::format("{}: is in version {} of {}, and subpix {} reads up to {}", name, found,
                               format, version(), latest));
}

}  // namespace subpix::io
