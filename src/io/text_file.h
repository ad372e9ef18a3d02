// Text files, and the words and numbers in them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/limits.h"
#include "subpix/geometry.h"

namespace subpix::io {

/// Returns a file's first `most` bytes, or all that it has. Throws InputError.
[[nodiscard]] std::string read_bytes(const std::string& path, std::size_t most);

/// Reads the whole of a file. Throws InputError, without reading it if its size is known to be past the
/// limit.
[[nodiscard]] std::string read_text(const std::string& path, const Limit& limit);

/// Reads a UTF-8 file's lines, without their endings or a byte-order mark. Throws InputError, also past the
/// limits of a list.
[[nodiscard]] std::vector<std::string> read_lines(const std::string& path);

/// Puts U+FFFD in place of whatever is not UTF-8, which a file's name need not be.
[[nodiscard]] std::string valid_utf8(const std::string& bytes);

/// Names the line at `index`, from 0, as in "tiles.csv:7".
[[nodiscard]] std::string line_name(const std::string& path, Index index);

[[nodiscard]] std::string_view trimmed(std::string_view text);
[[nodiscard]] std::string lower_case(std::string_view text);

/// Returns the trimmed pieces between separators.
[[nodiscard]] std::vector<std::string_view> split_trimmed(std::string_view text, char separator);

/// Returns the finite number that the whole text spells, if any.
[[nodiscard]] std::optional<double> to_number(std::string_view text);

/// These throw InputError: "<where>: <what> is '<text>', not a number".
[[nodiscard]] double require_number(std::string_view text, std::string_view where, std::string_view what);
[[nodiscard]] int require_whole(std::string_view text, std::string_view where, std::string_view what);

}  // namespace subpix::io
