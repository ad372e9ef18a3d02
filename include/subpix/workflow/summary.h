// What a workflow tells its caller at the end. Link subpix::workflow.
#pragma once

#include <string>
#include <vector>

#include "subpix/error.h"
#include "subpix/report/verdict.h"

namespace subpix::workflow {

/// How a run went, in words. Its texts mention options between backticks, as a Diagnostic's message does.
struct Summary {
  /// Returns `figures` with the hints and the warnings added. A negative indent gives one line.
  [[nodiscard]] std::string to_json(const Diagnostic::Spelling& spelling, int indent = -1) const;

  std::string title;
  report::Facts lines;
  /// A run that has several results, such as time slices, has a summary of each. Their warnings are repeated
  /// here.
  std::vector<Summary> parts;
  report::Verdict verdict;
  std::vector<std::string> hints;
  std::vector<Diagnostic> warnings;
  std::string figures;  ///< The facts of `lines` and more, as a JSON object.
};

/// A summary, with the job's own account of the run in numbers.
template <class Result>
struct SummaryOf : Summary {
  Result result;
};

}  // namespace subpix::workflow
