#include <fmt/format.h>

#include <map>
#include <span>

#include "io/gdal_support.h"
#include "io/text_file.h"
#include "report/rendering.h"

namespace subpix::report {
namespace {

/// page/page.html, with its style sheet and scripts.
constexpr std::string_view kPageSource =
#include "page_source.inc"
    ;

std::string escaped(const std::string& text) {
  // File names need not be UTF-8, but the page must be.
  return io::GdalText(CPLEscapeString(io::valid_utf8(text).c_str(), -1, CPLES_XML)).get();
}

/// A line must not break within a flag.
std::string with_whole_flags(const std::string& text) {
  std::string html = escaped(text);
  for (std::size_t space = html.find(" --"); space != std::string::npos;
       space = html.find(" --", space + 1)) {
    html.insert(std::min(html.find_first_not_of("abcdefghijklmnopqrstuvwxyz-", space + 1), html.size()),
                "</span>");
    html.insert(space + 1, "<span class=flag>");
  }
  return html;
}

std::string list(const char* heading, const std::vector<std::string>& items,
                 const char* if_none = "Nothing.") {
  constexpr std::size_t kMost = 50;
  if (items.empty()) return fmt::format("<div><h2>{}</h2><p>{}</p></div>", heading, if_none);
  std::string html = fmt::format("<div><h2>{}</h2><ul>", heading);
  for (const std::string& item : std::span(items).first(std::min(items.size(), kMost)))
    html += fmt::format("<li>{}</li>", with_whole_flags(item));
  if (items.size() > kMost) html += fmt::format("<li>And {} more.</li>", items.size() - kMost);
  return html + "</ul></div>";
}

std::string rows(const Facts& facts) {
  std::string html;
  for (const auto& [label, value] : facts)
    html += fmt::format("<tr><th>{}</th><td>{}</td></tr>", escaped(label), escaped(value));
  return html;
}

}  // namespace

std::string page(const Report& report) {
  constexpr const char* kLevels[] = {"Good", "Unjudged", "Check", "Failed"};
  const Verdict& verdict = report.verdict;
  const std::map<std::string_view, std::string> parts = {
      {"title", escaped(report.title)},
      {"level", kLevels[static_cast<int>(verdict.level)]},
      {"headline", escaped(verdict.headline)},
      {"findings", list("What was measured", verdict.measured) +
                       list("What failed, and why", verdict.failures) +
                       list("What to try", verdict.advice,
                            verdict.level >= Verdict::Level::partial ? "See what failed." : "Nothing.")},
      {"figures", rows(report.figures)},
      {"command", with_whole_flags(report.command)},
      {"run", rows(report.run)},
      {"options", rows(report.options)},
      {"data", page_data(report)}};

  // One pass, so that no user's text is taken for a place to fill.
  std::string html;
  std::string_view rest = kPageSource;
  for (std::size_t open = rest.find("{{"); open != std::string_view::npos; open = rest.find("{{")) {
    const std::size_t close = rest.find("}}", open);
    html.append(rest.substr(0, open)).append(parts.at(rest.substr(open + 2, close - open - 2)));
    rest.remove_prefix(close + 2);
  }
  return html.append(rest);
}

}  // namespace subpix::report
