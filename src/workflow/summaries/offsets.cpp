#include "workflow/summaries/jobs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "offsets/tally.h"
#include "subpix/workflow/schema.h"

namespace subpix::workflow {
namespace {

struct Failure {
  Status status;
  std::string_view meaning;
  /// The share of the unmasked windows from which the hint is given. Good runs have many of some failures,
  /// such as no_data around a scene's footprint.
  double notable;
  std::string_view hint;
};

constexpr std::array<Failure, kStatusCount - 1> kFailures = {{
    {Status::masked, "the mask is zero there", INFINITY,
     "The mask must be non-zero where windows are to be measured."},
    {Status::outside, "too much of the window or its match lies beyond an image", 0.5,
     "The images overlap little. Check `prior`, and their map origins."},
    {Status::no_data, "too much of it is missing, masked or fill", 0.5,
     "A window needs 30% of its pixels in both images. Runs of equal pixels may count as fill; if they are "
     "data, use `constant-run=0`."},
    {Status::no_texture, "the image is flat", 0.5,
     "Much of the scene is flat. Try a larger `window`, or another `band`."},
    {Status::no_peak, "no match is better than chance", 0.4,
     "The images may be unrelated, or the motion may exceed a `search` that was given. Weak signal needs a "
     "larger `window`."},
    {Status::edge, "the best match is at the limit of the search", 0.1,
     "Many peaks lie at the edge: widen `search`, or centre it with `prior`."},
    {Status::ambiguous, "another offset fits about as well, or may hold at its centre", 0.25,
     "The pattern may repeat: narrow `search` around a `prior`, or try a larger `window`. "
     "If instead the motion jumps or curves within a window, try a smaller one."},
    {Status::weak, "below `min-peak` or `min-snr`", 0.5,
     "Lower `min-peak` or `min-snr` to keep more windows."},
    {Status::uncertain, "the standard error is above `max-sigma`", 0.02,
     "A larger `window` lowers the standard error, and a larger `max-sigma` accepts it."},
    {Status::outlier, "it disagrees with its neighbours", 0.25,
     "Features may only look alike, or the motion may be rough at this scale. Try another `window`."},
}};

/// A report has room for more advice than a terminal, which it gives from this share of the windows.
constexpr double kWorthAdvice = 0.05;

bool had_data(Status status) {
  return status != Status::masked && status != Status::outside && status != Status::no_data;
}

/// Windows with nothing to measure count neither way.
void judge_windows(report::Verdict& verdict, const OffsetsSummary& result, Index windows) {
  using enum report::Verdict::Level;
  const Index measured = result.count(Status::measured);
  Index tried = measured;
  for (const Failure& failure : kFailures)
    tried += had_data(failure.status) ? result.count(failure.status) : 0;
  verdict.lower_to(10 * measured <= tried                                ? failed
                   : 5 * measured < 4 * tried || 10 * measured < windows ? partial
                                                                         : good);
  // These are not scattered failures: they are where the motion is fastest.
  if (result.count(Status::edge) >= kWorthAdvice * tried) verdict.lower_to(partial);
  verdict.headline = share_of(measured, windows, "window") + " gave an offset.";
  if (measured == 0) return;
  if (100 * tried < 99 * windows)
    verdict.measured.push_back(fmt::format("Of the {} windows that had data, {} matched.", grouped(tried),
                                           with_share(measured, tried)));
  verdict.measured.push_back(fmt::format("The median offset is {}.", in_words(result.median, 3)));
  if (result.filled > 0)
    verdict.measured.push_back(
        fmt::format("{} more were filled from their neighbours.", grouped(result.filled)));
}

void add_failures(SummaryDraft& summary, const OffsetsSummary& result, Index windows) {
  // The commonest failure comes first.
  auto failures = kFailures;
  std::stable_sort(failures.begin(), failures.end(), [&](const Failure& a, const Failure& b) {
    return result.count(a.status) > result.count(b.status);
  });
  const bool none_measured = result.count(Status::measured) == 0;
  const Index unmasked = windows - result.count(Status::masked);

  for (const Failure& failure : failures) {
    const Index count = result.count(failure.status);
    if (count == 0) break;
    summary.add_line(to_string(failure.status),
                     fmt::format("{}: {}", with_share(count, windows), failure.meaning));
    const bool main_cause = none_measured && &failure == &failures.front();
    const double share = static_cast<double>(count) / static_cast<double>(unmasked);
    summary.verdict.failures.push_back(fmt::format("In {}, {} ({}).", with_share(count, windows),
                                                   failure.meaning, to_string(failure.status)));
    if (main_cause || (unmasked > 0 && share >= failure.notable)) {
      summary.hints.emplace_back(failure.hint);
    } else if (had_data(failure.status) && share >= kWorthAdvice) {
      // Beside many matches, the images are not unrelated.
      summary.verdict.advice.emplace_back(
          failure.status == Status::no_peak ? "Where no match was found, weak signal needs a larger `window`."
                                            : failure.hint);
    }
  }
  if (none_measured) {
    const Status status = failures.front().status;
    summary.warn(fmt::format("no window matched; {} of {} are {}", grouped(result.count(status)),
                             grouped(windows), to_string(status)));
  }
}

}  // namespace

std::string meaning_of(Status status) {
  if (status == Status::measured) return "";
  return respelt(std::ranges::find(kFailures, status, &Failure::status)->meaning, as_flag);
}

void add_shifts(SummaryDraft& summary, Offset whole, Offset stable, std::string_view fate) {
  const Offset origins{whole.down - stable.down, whole.across - stable.across};
  for (const auto& [label, shift] : {std::pair{"origins differ", origins}, {"stable shift", stable}}) {
    if (shift != Offset{}) summary.add_line(label, fmt::format("{}; {}", in_words(shift, 3), fate));
  }
}

Json add_windows(SummaryDraft& summary, const io::FieldHeader& header, const OffsetsSummary& result) {
  const Grid& grid = header.grid;
  const Index windows = grid.count.area();
  const Index measured = result.count(Status::measured);
  summary.add_line("measured", with_share(measured, windows));
  Json by_window = Json::array();
  for (std::size_t k = 0; k < result.by_window.size(); ++k) {
    const Size size = k == 0 ? grid.window : header.merged_windows[k];
    by_window.push_back({{"window", to_json(size)}, {"measured", result.by_window[k]}});
    if (result.by_window[k] > 0 && result.by_window[k] < measured)
      summary.add_line(fmt::format("  at {}x{}", size.rows, size.cols),
                       with_share(result.by_window[k], windows));
  }
  if (header.coherent_band) summary.add_line("  coherently", with_share(result.coherent, windows));
  for (const auto& [label, count] : {std::pair{"  with a shape", result.deformed},
                                     {"  by growth", result.grown},
                                     {"  reversed", result.reversed}}) {
    if (count > 0) summary.add_line(label, with_share(count, windows));
  }
  add_failures(summary, result, windows);
  judge_windows(summary.verdict, result, windows);
  // Features that only look alike match in nearly every window, and it takes their neighbours to show it.
  const auto culling =
      std::ranges::find(header.settings, "outlier-threshold", [](const auto& item) { return item.first; });
  if (culling != header.settings.end() && culling->second != "auto") {
    summary.verdict.lower_to(report::Verdict::Level::unjudged);
    summary.verdict.advice.emplace_back(
        "With `outlier-threshold` set, no window had to have the support of its neighbours.");
  }
  if (header.filled_band) summary.add_line("filled", with_share(result.filled, windows));
  if (measured > 0) summary.add_line("median offset", in_words(result.median, 3));
  add_shifts(summary, header.origin_shift, header.stable_shift, "left out of the offsets");

  Json failed;
  for (const Failure& failure : kFailures)
    failed[std::string(to_string(failure.status))] = result.count(failure.status);
  return {{"grid", to_json(grid.count)},
          {"windows", windows},
          {"measured", measured},
          {"by_window", by_window},
          {"coherent", result.coherent},
          {"deformed", result.deformed},
          {"grown", result.grown},
          {"reversed", result.reversed},
          {"failed", failed},
          {"filled", result.filled},
          {"median", to_json(result.median)},
          {"origin_shift", to_json(header.origin_shift)}};
}

Json add_choices(SummaryDraft& summary, const OffsetsChoices& choices) {
  Json all;
  std::string filters;
  for (const auto& [name, value] : settings(choices)) {
    all[name] = value;
    if (name.starts_with("prefilter") || name == "smoothing-width")
      filters += fmt::format(" `{}={}`", name, value);
  }
  if (!choices.prefilters.empty()) summary.add_line("filtered with", filters.substr(1));
  if (const auto& range = choices.constant_data) {
    summary.add_line(
        "constant areas",
        range->first == range->second
            ? fmt::format("those of value {:g} are data, not fill", range->first)
            : fmt::format("those of values {:g} to {:g} are data, not fill", range->first, range->second));
  }
  if (choices.static_layer)
    summary.add_line("static layer", "a pattern that stays put in both images was passed over");
  if (choices.coarse_to_fine) summary.add_line("search", "widened, from coarse to fine");
  if (!choices.seams.empty())
    summary.add_line("matched", fmt::format("in {} bursts, each on its own", choices.seams.size() + 1));
  return all;
}

void add_saved_windows(SummaryDraft& summary, const io::FieldFile& file) {
  DiscardingSink nowhere;
  offsets::Tally tally(nowhere, std::max<std::size_t>(file.header.merged_windows.size(), 1));
  tally.write(0, file.field.matches);
  summary.json.update(add_windows(summary, file.header, tally.summary()));
  // A file does not say which windows these were.
  for (const char* key : {"deformed", "grown"}) summary.json.erase(key);
}

SummaryDraft summarise_offsets(const std::string& output, const io::FieldHeader& header,
                               const OffsetsSummary& result, double seconds) {
  const Grid& grid = header.grid;
  const double rate = static_cast<double>(grid.count.area()) / seconds;
  SummaryDraft summary(fmt::format("Wrote {}: {}x{} windows", output, grid.count.rows, grid.count.cols));
  summary.json = {{"output", output}};
  summary.json.update(add_windows(summary, header, result));
  summary.json["chosen"] = add_choices(summary, result.choices);

  const std::string start_up = result.device.kind == Device::Kind::cuda
                                   ? fmt::format(" ({:.2f} s to start the GPU)", result.start_up_seconds)
                                   : "";
  summary.add_line(
      "time", fmt::format("{:.2f} s{}, {} windows a second", seconds, start_up, grouped(std::llround(rate))));
  summary.add_line("device", fmt::format("{}, {} correlator", in_words(result.device, result.threads),
                                         to_string(result.correlator)));
  summary.json.update({{"seconds", seconds},
                       {"start_up_seconds", result.start_up_seconds},
                       {"windows_per_second", rate},
                       {"device", to_string(result.device)},
                       {"threads", result.threads},
                       {"correlator", to_string(result.correlator)}});
  return summary;
}

}  // namespace subpix::workflow
