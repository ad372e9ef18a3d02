#include "output.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "subpix/workflow/schema.h"

namespace subpix::cli {
namespace {

std::string table_of(const workflow::Summary& summary) {
  std::string text = summary.title + '\n';
  for (const workflow::Summary& part : summary.parts) text += table_of(part);
  for (const auto& [label, value] : summary.lines)
    text += fmt::format("  {:<16}{}\n", label, workflow::respelt(value, workflow::as_flag));
  return text;
}

}  // namespace

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) == EOF)
    throw std::system_error(errno, std::generic_category(), "standard output");
}

void print(const workflow::Summary& summary, OutputStyle style) {
  std::string text;
  if (style.json) {
    text = summary.to_json(workflow::as_flag, 2) + '\n';
  } else if (!style.quiet) {
    text = table_of(summary);
    for (const std::string& hint : summary.hints)
      text += "Hint: " + workflow::respelt(hint, workflow::as_flag) + '\n';
  }
  print(text);
  for (const Diagnostic& warning : summary.warnings)
    complain("warning", workflow::respelt(warning, workflow::as_flag));
}

void complain(std::string_view kind, std::string_view message) {
  std::string line = fmt::format("subpix: {}: {}", kind, message);
  std::ranges::replace(line, '\n', ' ');
  std::fprintf(stderr, "%s\n", line.c_str());
}

}  // namespace subpix::cli
