// Names in an ENVI header.
#pragma once

#include <string>
#include <string_view>

namespace subpix::io {

/// The header cannot quote: a comma would begin the next band's name, and a brace or a line end the list.
[[nodiscard]] inline std::string envi_text(std::string name) {
  constexpr std::string_view kMarks = ",{}\r\n";
  constexpr std::string_view kStandIns = ";()  ";
  for (char& letter : name) {
    if (const std::size_t k = kMarks.find(letter); k != std::string_view::npos) letter = kStandIns[k];
  }
  return name;
}

}  // namespace subpix::io
