#include "summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

namespace subpix::cli {

void Summary::add_line(std::string_view label, std::string_view value) {
  text_ += fmt::format("  {:<16}{}\n", label, value);
  lines_.emplace_back(label, value);
}

void Summary::append(const Summary& part, std::string_view name) {
  text_ += fmt::format("{}: {}", name, part.text_);
  for (const std::string& warning : part.warnings) warnings.push_back(fmt::format("{}: {}", name, warning));
  hints = part.hints;
}

void Summary::print(const Common& common) const {
  std::string out;
  if (common.json) {
    Json all = json;
    all["hints"] = hints;
    all["warnings"] = warnings;
    // File names need not be UTF-8, but JSON must be.
    out = all.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
  } else if (!common.quiet) {
    out = text_;
    for (const std::string& hint : hints) out += fmt::format("Hint: {}\n", hint);
  }
  cli::print(out);
  for (const std::string& warning : warnings) complain("warning", warning);
}

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) == EOF)
    throw std::system_error(errno, std::generic_category(), "standard output");
}

void complain(std::string_view kind, std::string_view message) {
  std::string line = fmt::format("subpix: {}: {}", kind, message);
  std::replace(line.begin(), line.end(), '\n', ' ');
  std::fprintf(stderr, "%s\n", line.c_str());
}

Json to_json(Offset offset) {
  return {{"down", offset.down}, {"across", offset.across}};
}

Json to_json(Size size) {
  return {{"rows", size.rows}, {"cols", size.cols}};
}

std::string grouped(Index count) {
  return fmt::format("{}", fmt::group_digits(count));
}

static double percent(Index count, Index total) {
  const double exact = 100 * static_cast<double>(count) / static_cast<double>(total);
  return count > 0 && count < total ? std::clamp(exact, 0.1, 99.9) : exact;
}

std::string with_share(Index count, Index total) {
  return fmt::format("{} ({:.1f}%)", grouped(count), percent(count, total));
}

std::string share_of(Index count, Index total, std::string_view noun) {
  if (total == 1) return fmt::format("{} {}", count == 0 ? "No" : "The only", noun);
  const std::string all = fmt::format("{} {}s", grouped(total), noun);
  if (count == 0 || count == total) return (count == 0 ? "None of " : "All ") + all;
  return fmt::format("{:.1f}% of {}", percent(count, total), all);
}

std::string in_words(Size size) {
  return fmt::format("{}x{}", size.rows, size.cols);
}

std::string in_words(Offset offset, int decimals) {
  return fmt::format("{:.{}f} px down, {:.{}f} px across", offset.down, decimals, offset.across, decimals);
}

std::string in_words(Device device, int threads) {
  if (device.kind == Device::Kind::cuda)
    return fmt::format("{} ({})", to_string(device), list_gpus().found.at(device.index).name);
  return fmt::format("cpu ({} thread{}, {})", threads, threads == 1 ? "" : "s", cpu_info().instruction_set);
}

}  // namespace subpix::cli
