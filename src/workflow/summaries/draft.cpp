#include "workflow/summaries/draft.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "subpix/workflow/schema.h"

namespace subpix::workflow {

std::string Summary::to_json(const Diagnostic::Spelling& spelling, int indent) const {
  Json all = Json::parse(figures);
  all["hints"] = Json::array();
  all["warnings"] = Json::array();
  for (const std::string& hint : hints) all["hints"].push_back(respelt(hint, spelling));
  for (const Diagnostic& warning : warnings) all["warnings"].push_back(respelt(warning, spelling));
  return dumped(all, indent);
}

void SummaryDraft::add_part(const SummaryDraft& part, std::string_view name) {
  parts.emplace_back(part.finished()).title = fmt::format("{}: {}", name, part.title);
  for (const Diagnostic& warning : part.warnings)
    warn(fmt::format("{}: {}", name, warning.message), warning.code);
  hints = part.hints;
  verdict.lower_to(part.verdict.level);
}

void SummaryDraft::warn(std::string message, Diagnostic::Code code) {
  warnings.push_back({code, std::move(message)});
}

void SummaryDraft::warn_of_inputs(const std::vector<std::string>& messages) {
  for (const std::string& message : messages) warn(message, Diagnostic::Code::assumption);
  std::rotate(warnings.begin(), warnings.end() - std::ssize(messages), warnings.end());
}

Summary SummaryDraft::finished() const {
  Summary summary = *this;
  summary.figures = dumped(json);
  if (!warnings.empty()) summary.verdict.lower_to(report::Verdict::Level::partial);
  return summary;
}

std::string dumped(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

void SummaryDraft::add_regridded(const std::vector<std::pair<std::string, std::string>>& inputs) {
  for (const auto& [option, origin] : inputs) {
    add_line(option, "brought to the reference's grid from " + origin);
    verdict.measured.push_back(fmt::format("The {} was brought to the reference's grid from {}.",
                                           option == "stable" ? "stable ground" : option, origin));
    json["regridded"][option] = origin;
  }
}

void SummaryDraft::add_axes(const std::vector<io::Frame>& inputs) {
  std::vector<std::string> turned;
  for (const io::Frame& input : inputs) {
    if (input.orientation == io::Orientation::top_left) continue;
    turned.push_back(fmt::format("{} (orientation {})", input.name, static_cast<int>(input.orientation)));
    json["orientation"][input.name] = static_cast<int>(input.orientation);
  }
  if (!turned.empty())
    add_line("axes", fmt::format("as displayed, not as stored, for {}", fmt::join(turned, ", ")));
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

}  // namespace subpix::workflow
