// The help, the man page and bash's completion, all from the commands' own flags.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "command.h"

namespace subpix::cli {

struct Usage {
  Command::About about;
  Flags flags;
};

inline constexpr std::string_view kPurpose =
    "Measures how images are displaced from each other, to a hundredth of a pixel, and undoes it.";
inline constexpr std::string_view kExitStatus = "0 done, 2 bad usage or input, 1 any other failure.";

/// "subpix offsets REF SEC -o FILE [FLAGS]".
[[nodiscard]] std::string synopsis(const Usage& command);
/// "-o, --output FILE".
[[nodiscard]] std::string heading(const Flag& flag);
/// Its help, with its default in brackets.
[[nodiscard]] std::string meaning(const Flag& flag);
/// The flags that are not hidden, under their groups' names, with the arguments first.
[[nodiscard]] std::vector<std::pair<std::string, std::vector<const Flag*>>> groups_of(const Flags& flags);

[[nodiscard]] std::string program_help(std::span<const Usage> commands);
[[nodiscard]] std::string command_help(const Usage& command);
[[nodiscard]] std::string man_page(std::span<const Usage> commands);
[[nodiscard]] std::string bash_completion(std::span<const Usage> commands);

}  // namespace subpix::cli
