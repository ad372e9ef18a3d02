// Text for XML, HTML and JSON, made from bytes that may be anything, such as a file's name.
#pragma once

#include <string>

namespace subpix::io {

/// Puts U+FFFD in place of whatever is not UTF-8.
[[nodiscard]] std::string valid_utf8(const std::string& bytes);

/// Also puts it in place of the characters that XML cannot hold even as escapes.
[[nodiscard]] std::string valid_xml(const std::string& bytes);

}  // namespace subpix::io
