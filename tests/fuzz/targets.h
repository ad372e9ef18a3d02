// The parsers' entry points, for libFuzzer and for the test that replays its inputs.
#pragma once

#include <string>
#include <string_view>

namespace subpix::fuzz {

// Each may throw InputError. Anything else is a fault. None opens a file outside scratch().
void annotation(std::string_view input);
void chunks(std::string_view input);
void lists(std::string_view input);
void ome(std::string_view input);
void patterns(std::string_view input);
void values(std::string_view input);

/// Runs the target of this name. Returns the message if it refuses the input, and otherwise nothing.
std::string run(std::string_view target, std::string_view input);

/// A folder that lasts as long as the process.
const std::string& scratch();
/// Writes a file there, with any folders, and returns its path.
std::string save(const std::string& name, std::string_view bytes);

/// Throws std::logic_error unless what a parser accepted keeps its promise.
void promise(bool kept, const char* what);

}  // namespace subpix::fuzz
