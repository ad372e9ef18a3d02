// The help, the man page and bash's completion, which all come from the commands' schemas.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "commands.h"

namespace subpix::cli {

inline constexpr std::string_view kPurpose =
    "Measures how images are displaced from each other, to a hundredth of a pixel, and undoes it.";
inline constexpr std::string_view kExitStatus = "0 done, 2 bad usage or input, 1 any other failure.";

/// Returns such as "subpix offsets REF SEC -o FILE [FLAGS]".
[[nodiscard]] std::string synopsis(const Command& command);
/// Returns such as "-o, --output FILE".
[[nodiscard]] std::string heading(const Option& option);
/// Returns the option's help, with its default in brackets.
[[nodiscard]] std::string meaning(const Option& option);
/// Returns the options that help lists, under their groups' headings, with the positional ones first.
[[nodiscard]] std::vector<std::pair<std::string, std::vector<const Option*>>> groups_of(
    const workflow::Schema& schema);

[[nodiscard]] std::string program_help(std::span<const Command> commands);
[[nodiscard]] std::string command_help(const Command& command);
[[nodiscard]] std::string man_page(std::span<const Command> commands);
[[nodiscard]] std::string bash_completion(std::span<const Command> commands);

}  // namespace subpix::cli
