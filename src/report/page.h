// A report as one page that needs no other file.
#pragma once

#include <string>

#include "report/report.h"

namespace subpix::report {

/// The words are plain HTML, so a mail reader that runs no script still shows them.
[[nodiscard]] std::string page(const Report& report);

/// Returns the figures as JSON, which is safe inside a script element.
[[nodiscard]] std::string page_data(const Report& report);

}  // namespace subpix::report
