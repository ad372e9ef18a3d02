// What a command tells its user at the end.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "command.h"
#include "report/verdict.h"
#include "subpix/geometry.h"

namespace subpix::cli {

using Json = nlohmann::ordered_json;

/// The same facts twice: as a table for people, and as JSON.
class Summary {
 public:
  explicit Summary(std::string title) : text_(std::move(title) + '\n') {}

  void add_line(std::string_view label, std::string_view value);
  /// Adds the table of one part of a run, and its warnings under its name.
  void append(const Summary& part, std::string_view name);
  void warn_first(const std::vector<std::string>& more) {
    warnings.insert(warnings.begin(), more.begin(), more.end());
  }
  /// The warnings go to standard error, and the rest to standard output.
  void print(const Common& common) const;

  [[nodiscard]] const report::Facts& lines() const { return lines_; }

  Json json = Json::object();
  report::Verdict verdict;  ///< For a report, which adds the hints and warnings to it.
  std::vector<std::string> hints;
  std::vector<std::string> warnings;

 private:
  std::string text_;
  report::Facts lines_;
};

/// To standard output. Throws if that fails.
void print(const std::string& text);

/// Prints "subpix: <kind>: <message>" as one line of standard error.
void complain(std::string_view kind, std::string_view message);

/// NaN becomes null.
[[nodiscard]] Json to_json(Offset offset);
[[nodiscard]] Json to_json(Size size);

/// "57,600".
[[nodiscard]] std::string grouped(Index count);
/// "57,012 (99.0%)". Only all is 100%, and only none is 0%.
[[nodiscard]] std::string with_share(Index count, Index total);
/// "All 40 tiles", or "97.5% of 40 tiles", where `noun` is "tile".
[[nodiscard]] std::string share_of(Index count, Index total, std::string_view noun);
/// "300x300".
[[nodiscard]] std::string in_words(Size size);
/// "3.300 px down, -2.700 px across".
[[nodiscard]] std::string in_words(Offset offset, int decimals);
/// "cpu (2 threads, AVX2)".
[[nodiscard]] std::string in_words(Device device, int threads);

}  // namespace subpix::cli
