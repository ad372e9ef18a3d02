// A summary while it is being written, and the wording of the figures in it.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "subpix/execution.h"
#include "subpix/geometry.h"
#include "subpix/io/raster.h"
#include "subpix/workflow/summary.h"

namespace subpix::workflow {

using Json = nlohmann::ordered_json;

/// It holds the same facts twice: in lines for people, and as JSON.
class SummaryDraft : public Summary {
 public:
  explicit SummaryDraft(std::string heading) { title = std::move(heading); }

  void add_line(std::string_view label, std::string_view value) { lines.emplace_back(label, value); }
  /// Adds the summary of one part of a run, and repeats its warnings under its name.
  void add_part(const SummaryDraft& part, std::string_view name);
  /// Says on which axes the job worked, if any input had to be turned upright.
  void add_axes(const std::vector<io::Frame>& inputs);
  /// Says which inputs were brought to the reference's grid. Each has its option's name, and what it came
  /// from.
  void add_regridded(const std::vector<std::pair<std::string, std::string>>& inputs);

  void warn(std::string message, Diagnostic::Code code = Diagnostic::Code::doubtful_result);
  /// Adds warnings about the inputs. They come first, since they may be the cause of the others.
  void warn_of_inputs(const std::vector<std::string>& messages);

  [[nodiscard]] Summary finished() const;
  template <class Result>
  [[nodiscard]] SummaryOf<Result> finished(Result result) const {
    return {finished(), std::move(result)};
  }

  Json json = Json::object();
};

/// Returns JSON as text. File names need not be UTF-8 but JSON must be, so stray bytes are replaced.
[[nodiscard]] std::string dumped(const Json& json, int indent = -1);

/// JSON has no NaN, so one is written as null.
[[nodiscard]] Json to_json(Offset offset);
[[nodiscard]] Json to_json(Size size);

/// Returns such as "57,600".
[[nodiscard]] std::string grouped(Index count);
/// Returns such as "57,012 (99.0%)". Only all is 100%, and only none is 0%.
[[nodiscard]] std::string with_share(Index count, Index total);
/// Returns such as "All 40 tiles", or "97.5% of 40 tiles", where `noun` is "tile".
[[nodiscard]] std::string share_of(Index count, Index total, std::string_view noun);
/// Returns such as "300x300".
[[nodiscard]] std::string in_words(Size size);
/// Returns such as "3.300 px down, -2.700 px across".
[[nodiscard]] std::string in_words(Offset offset, int decimals);
/// Returns such as "cpu (2 threads, AVX2)".
[[nodiscard]] std::string in_words(Device device, int threads);

}  // namespace subpix::workflow
