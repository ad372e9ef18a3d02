// Writes a pair whose motion is known, and scores a field against that truth.
#include "subpix/workflow/simulate.h"

#include <fmt/format.h>

#include <optional>
#include <utility>

#include "subpix/io/field_file.h"
#include "subpix/io/image_file.h"
#include "workflow/inputs/inputs.h"
#include "workflow/run/protection.h"
#include "workflow/run/run.h"
#include "workflow/summaries/draft.h"

namespace subpix::workflow {
namespace {

/// No file takes its name until all are complete.
void write_pair(const Scene& scene, const SimulatePairRequest& request, const Run& run) {
  run.begin_writing();
  io::ImageWriter reference(request.reference, {scene.reference().info()}, request.overwrite);
  io::ImageWriter secondary(request.secondary, {scene.secondary().info()}, request.overwrite);
  std::optional<io::ImageWriter> truth;
  if (!request.truth.empty())
    truth.emplace(request.truth, io::ImageHeader{scene.truth_down().info(), {{"down"}, {"across"}}},
                  request.overwrite);

  const double images = truth ? 0.9 : 1;  // This is the two images' share of the time.
  reference.copy(0, scene.reference(), run.execution(), run.progress(0, images / 2));
  secondary.copy(0, scene.secondary(), run.execution(), run.progress(images / 2, images));
  if (truth) {
    truth->copy(0, scene.truth_down(), run.execution(), run.progress(images, (1 + images) / 2));
    truth->copy(1, scene.truth_across(), run.execution(), run.progress((1 + images) / 2, 1));
  }

  reference.commit();
  secondary.commit();
  if (truth) truth->commit();
}

SummaryDraft summarise_pair(const SimulatePairRequest& request, double seconds) {
  const SceneOptions& options = request.options;
  SummaryDraft summary(fmt::format("Wrote {} and {}", request.reference.name, request.secondary.name));
  summary.add_line("scene", fmt::format("{}x{} pixels of {}, coherence {}", options.size.rows,
                                        options.size.cols, to_string(options.pattern), options.coherence));
  if (options.shift != Offset{} || options.flow == 0) summary.add_line("shift", in_words(options.shift, 3));
  if (options.flow != 0) summary.add_line("glacier", fmt::format("up to {} px", options.flow));
  if (!request.truth.empty()) summary.add_line("truth", request.truth.name);
  summary.add_line("time", fmt::format("{:.2f} s", seconds));
  summary.json = {{"reference", request.reference.name},
                  {"secondary", request.secondary.name},
                  {"truth", request.truth.empty() ? Json() : Json(request.truth.name)},
                  {"size", to_json(options.size)},
                  {"pattern", to_string(options.pattern)},
                  {"coherence", options.coherence},
                  {"shift", to_json(options.shift)},
                  {"flow", options.flow},
                  {"doppler", options.doppler},
                  {"doppler_rate", options.doppler_rate},
                  {"seed", options.seed},
                  {"seconds", seconds}};
  return summary;
}

Summary simulate_pair(const SimulatePairRequest& request, const Run& run) {
  check_outputs({request.reference.path(), request.secondary.path(), request.truth.path()},
                request.overwrite);
  write_pair(Scene(request.options), request, run);
  return summarise_pair(request, run.seconds()).finished();
}

SummaryOf<Score> compare_with_truth(const CompareRequest& request, const Run& run) {
  MemoryBudget budget(run.execution());
  reserve_field(budget, request.field);
  reserve_field(budget, request.truth);
  io::FieldFile file = io::read_field(request.field);
  const io::FieldHeader header = file.header;
  // The truth holds all that stable ground took out of the field.
  Field field = io::with_surface(std::move(file));
  for (Match& match : field.matches) {
    match.down += static_cast<float>(header.stable_shift.down);
    match.across += static_cast<float>(header.stable_shift.across);
  }
  const Score result = score(field, *io::open_offsets(request.truth, header.reference_size));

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

Summary run(const SimulatePairRequest& request, const Observer& observer) {
  return perform("simulate", request, observer, simulate_pair);
}

SummaryOf<Score> run(const CompareRequest& request, const Observer& observer) {
  return perform("compare", request, observer, compare_with_truth);
}

}  // namespace subpix::workflow
