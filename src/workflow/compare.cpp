#include "subpix/workflow/simulate.h"

#include <fmt/format.h>

#include "subpix/io/field_file.h"
#include "workflow/inputs/images.h"
#include "workflow/run/run.h"
#include "workflow/summaries/draft.h"

namespace subpix::workflow {
namespace {

SummaryOf<Score> compare_with_truth(const CompareRequest& request, const Run& run) {
  MemoryBudget budget(run.execution());
  reserve_field(budget, request.field);
  reserve_field(budget, request.truth);
  const io::FieldFile file = io::read_field(request.field);
  const Score result = score(file.field, *io::open_offsets(request.truth, file.header.reference_size));

  SummaryDraft summary(fmt::format("{} against {}", request.field.name, request.truth.name));
  summary.add_line("windows", with_share(result.compared, result.windows));
  if (result.compared > 0) {
    summary.add_line("RMS error", in_words(result.rms, 4));
    summary.add_line("reported sigma", in_words(result.reported_sigma, 4));
    summary.add_line("bias", in_words(result.bias, 4));
    summary.add_line("error length",
                     fmt::format("median {:.4f} px, largest {:.4f} px", result.median, result.largest));
    summary.add_line(fmt::format("over {} px", Score::kBlunder),
                     with_share(result.blunders, result.compared));
  } else {
    summary.warn("no window is both measured and covered by the truth");
  }
  summary.json = {{"windows", result.windows},    {"compared", result.compared},
                  {"rms", to_json(result.rms)},   {"reported_sigma", to_json(result.reported_sigma)},
                  {"bias", to_json(result.bias)}, {"median", result.median},
                  {"largest", result.largest},    {"blunders", result.blunders}};
  return summary.finished(result);
}

}  // namespace

SummaryOf<Score> run(const CompareRequest& request, const Observer& observer) {
  return perform("compare", request, observer, compare_with_truth);
}

}  // namespace subpix::workflow
