// What a mistyped word was meant to be.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace subpix::cli {

/// The known word that `typed` is a slip for, or the start of; empty if there is none, or if it is itself
/// known.
[[nodiscard]] std::string nearest(std::string_view typed, const std::vector<std::string>& known);

/// "; did you mean WORD?", or nothing for an empty word.
[[nodiscard]] std::string did_you_mean(const std::string& word);

}  // namespace subpix::cli
