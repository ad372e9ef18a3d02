// Dates as text. Link subpix::io.
#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace subpix::io {

using Instant = std::chrono::sys_time<std::chrono::microseconds>;

/// Parses an ISO 8601 calendar date with an optional time and zone: 2016-07-18, 2016-07-18T20:31:05.25+02:00
/// or 20160718T203105Z. It is midnight and UTC unless it says otherwise. Returns nothing if the text is no
/// such date.
[[nodiscard]] std::optional<Instant> parse_date(const std::string& text);

}  // namespace subpix::io
