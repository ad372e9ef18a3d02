// Turns a report into the bytes of its page and of its preview.
#pragma once

#include <string>

#include "report/report.h"

namespace subpix::report {

/// Returns one page that needs no other file. The words are plain HTML, so a mail reader that runs no script
/// still shows them.
[[nodiscard]] std::string page(const Report& report);

/// Returns the figures as JSON, which is safe inside a script element.
[[nodiscard]] std::string page_data(const Report& report);

/// Returns the bytes of a PNG of one panel, drawn as the page draws it but with no words.
[[nodiscard]] std::string preview(const Panel& panel);

/// Says what the preview's colours mean, or nothing if they are the image's own.
[[nodiscard]] std::string preview_key(const Panel& panel);

}  // namespace subpix::report
