// One panel as a picture file, drawn as the page draws it but with no words.
#pragma once

#include <string>

#include "report/report.h"

namespace subpix::report {

/// Returns the bytes of a PNG.
[[nodiscard]] std::string preview(const Panel& panel);

/// Says what the preview's colours mean, or nothing if they are the image's own.
[[nodiscard]] std::string preview_key(const Panel& panel);

}  // namespace subpix::report
