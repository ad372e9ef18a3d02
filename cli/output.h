// What the command prints.
#pragma once

#include <string>
#include <string_view>

#include "subpix/workflow/summary.h"

namespace subpix::cli {

/// The flags that are the command line's own.
struct OutputStyle {
  bool json = false;
  bool quiet = false;
};

/// Prints to standard output. Throws if that fails.
void print(const std::string& text);

/// Prints the warnings to standard error, and the rest to standard output.
void print(const workflow::Summary& summary, OutputStyle style);

/// Prints "subpix: <kind>: <message>" as one line of standard error.
void complain(std::string_view kind, std::string_view message);

}  // namespace subpix::cli
