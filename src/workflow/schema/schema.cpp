#include "subpix/workflow/schema.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "subpix/workflow/coregister.h"
#include "subpix/workflow/report.h"
#include "subpix/workflow/simulate.h"
#include "subpix/workflow/stitch.h"
#include "workflow/schema/builder.h"

namespace subpix::workflow {
namespace {

const std::map<std::string, const Schema*, std::less<>>& default_schemas() {
  static const std::map<std::string, const Schema*, std::less<>> kSchemas = {
      {"offsets", &default_schema<OffsetsRequest>()},
      {"resample", &default_schema<ResampleRequest>()},
      {"coregister", &default_schema<CoregisterRequest>()},
      {"stitch", &default_schema<StitchRequest>()},
      {"disparity", &default_schema<DisparityRequest>()},
      {"correct", &default_schema<CorrectRequest>()},
      {"report", &default_schema<ReportRequest>()},
      {"simulate pair", &default_schema<SimulatePairRequest>()},
      {"simulate scan", &default_schema<SimulateScanRequest>()}};
  return kSchemas;
}

/// Returns the word of the option that the value may be a slip for, or nothing.
std::string word_meant(const Option& option, const Value& given) {
  if (option.words.empty()) return "";
  for (const Value& part : items_of(word(to_string(given)))) {
    const std::string text = to_string(part);
    std::string meant = text == "gpu" ? "cuda" : nearest_word(text.substr(0, text.find(':')), option.words);
    if (std::ranges::count(option.words, meant) > 0) return meant;
  }
  return "";
}

}  // namespace

void Option::set(const Value& given) const try {
  // A slip in a word would otherwise pass for the name of a file.
  if (std::error_code absent; takes_file() && !word_meant(*this, given).empty())
    require(!std::holds_alternative<std::string>(given.content) ||
                std::filesystem::exists(to_string(given), absent),
            "a file");
  assign(given);
} catch (const BadValue& expected) {
  std::string cause = "'" + to_string(given) + "' is not " + expected.what();
  if (const std::string meant = word_meant(*this, given); !meant.empty())
    cause += "; did you mean " + meant + "?";
  if (positional) throw InputError(placeholder + ": " + cause);
  throw OptionError(name, cause);
}

std::vector<Value> Option::given() const {
  const Value now = value();
  if (std::holds_alternative<std::monostate>(now.content)) return {};
  if (repeats) return items_of(now);
  // An input is never a default, whatever its name.
  const bool input = std::holds_alternative<io::Input>(now.content);
  return !input && to_string(now) == to_string(default_value) ? std::vector<Value>{} : std::vector{now};
}

std::string Option::meaning() const {
  return range.empty() ? help
                       : std::string(help).insert(std::min(help.find(" ["), help.size()), " (" + range + ")");
}

bool Option::takes(Type type) const {
  return std::ranges::count(types, type) > 0;
}

const Option* find_option(const Schema& schema, std::string_view name) {
  const auto found = std::ranges::find(schema, name, &Option::name);
  return found == schema.end() ? nullptr : &*found;
}

const Schema* schema_of_job(std::string_view job) {
  const auto found = default_schemas().find(job);
  return found == default_schemas().end() ? nullptr : found->second;
}

void refuse_option(const Schema& schema, std::string_view name, const std::string& reason) {
  if (!find_option(schema, name)->given().empty()) throw OptionError(std::string(name), reason);
}

void refuse_group(const Schema& schema, std::string_view group, const std::string& reason,
                  const std::vector<std::string>& spared) {
  for (const Option& option : schema) {
    if (option.group == group && std::ranges::count(spared, option.name) == 0)
      refuse_option(schema, option.name, reason);
  }
}

std::string respelt(const Diagnostic& diagnostic, const Diagnostic::Spelling& spelling) {
  // These begin with the name of an option, which may be one of a front end's own.
  bool leads_with_option = diagnostic.code == Diagnostic::Code::bad_option ||
                           diagnostic.code == Diagnostic::Code::too_little_memory;
  return diagnostic.spelt([&](std::string_view name, std::string_view value) {
    const auto has_it = [&](const auto& job) {
      const Option* option = find_option(*job.second, name);
      return option != nullptr && !option->positional;
    };
    if (std::exchange(leads_with_option, false) || std::ranges::any_of(default_schemas(), has_it))
      return spelling(name, value);
    return '`' + std::string(name) + (value.empty() ? "" : "=") + std::string(value) + '`';
  });
}

std::string as_flag(std::string_view option, std::string_view value) {
  return std::string(2, '-').append(option).append(value.empty() ? "" : " ").append(value);
}

}  // namespace subpix::workflow
